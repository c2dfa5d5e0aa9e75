package panel

import "time"

// followMoves has the tab, the selection and the drafts of sessions that have moved go to their successors.
// before is the fleet as it was, so that a user can still select what a session has left behind.
func (m *model) followMoves(before fleet) {
	for id, s := range m.byID {
		if s.MovedTo == nil {
			continue
		}
		next, listed := m.byID[s.MovedTo.ID]
		was, wasListed := before.byID[id]
		_, nextWasListed := before.byID[s.MovedTo.ID]
		if !listed || !wasListed || was.MovedTo != nil && nextWasListed {
			continue
		}
		if kept, has := m.store.now.Drafts[id]; has {
			m.store.change(func(st *state) {
				st.Drafts[next.ID], st.Drafts[id] = draft{kept.Draft, next.On.Name + "/" + next.Name, time.Now()}, draft{}
			})
		}
		if m.place.Selected == id {
			m.place.Selected = next.ID
		}
		if m.view == m.tab && m.tab.id == id {
			m.showTab(next.ID)
		}
	}
}
