package daemon

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestACommandRestartsADialThatMayPredateTheNetwork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, c := range []struct {
			name      string
			dial      dial
			age       time.Duration
			restarted bool
		}{
			{"a retry", dial{background: true}, 0, true},
			{"a retry that has got through", dial{background: true, advanced: true}, time.Minute, false},
			{"another command's", dial{}, staleDial / 2, false},
			{"another command's, long ago", dial{}, 2 * staleDial, true},
			{"a retry that is logging in", dial{background: true, greeted: time.Now().Add(-staleLogin / 2)}, staleLogin, false},
			{"a login that has stalled", dial{greeted: time.Now().Add(-2 * staleLogin)}, 2 * staleLogin, true},
		} {
			restarted := false
			c.dial.began, c.dial.cancel = time.Now().Add(-c.age), func(error) { restarted = true }
			p := &remote{running: true, dials: 1, dialling: &c.dial}
			if first := p.requestLink(false); restarted != c.restarted || (first == 2) != restarted {
				t.Errorf("%s: restarted is %v, and dial %d is the answer", c.name, restarted, first)
			}
		}
	})
}
