package e2e

import (
	"encoding/json"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/testenv/standin"
)

func TestUsageOutlastsAFullDisk(t *testing.T) {
	t.Parallel()
	const state = ".local/state/orca-ctl"
	w := worldWith(t, sshhost.Options{Kind: sshhost.Namespace, Disk: "/home/" + sshhost.User + "/" + state})
	w.plant("standin", standin.Script)
	w.configure(standInConfig)
	w.plantPricedTurn()
	w.ok("run", "gpu1", "--structured", "--name", "job", "--prompt", "play", "--wait")
	w.talk("job", "play")
	w.ok("stop", "job")
	want(t, "the cost", *w.spent().CostUSD, 2)

	// The ledger is behind, as after a crash, and cannot be written.
	w.host.Run(t, "rm "+state+"/ledger/*")
	check(t, w.host.FillDisk())
	var report struct{ Result reportResult }
	check(t, json.Unmarshal([]byte(w.printed("usage", "--json")), &report))
	want(t, "the cost on a full disk", *report.Result.Days[0].CostUSD, 2)
	w.ok("rm", "job")
	check(t, w.host.FreeDisk())
	want(t, "the cost after rm", *w.spent().CostUSD, 2)
}
