package chat

import "orca-ctl.invalid/orca-ctl/controller/internal/ui/land"

func (m *model) land(string) {
	if !m.refuseOffline() {
		m.menu = &menu{own: land.Open(m.loop, m.client, m.session, func(notice string) { m.notice = notice })}
	}
}
