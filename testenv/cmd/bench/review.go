//go:build unix

package main

import "time"

// makeLongDiff rewrites 10,000 lines in 50 files of Go, each of which then has a removed and an added line.
const makeLongDiff = `set -e; git config --global user.name Dev; git config --global user.email dev@example.com
	git init -qb main app; cd app
	for f in $(seq 10 59); do seq 200 | sed 's/.*/var total& = compute("before", &) \/\/ a remark/' >f$f.go; done
	git add .; git commit -qm first; sed -i.old 's/before/` + marker + `/' *.go; rm *.old`

func review(b *bench) {
	r := b.rig()
	output(r.host.Command(makeLongDiff))
	r.ok("run", hostName, "--cwd", "app", "--name", "work", "--", "cat")
	took := b.interleave(b.runs, rest,
		func() time.Duration { return b.firstScreen(r.Command("review", "work"), "total1 = ") },
		func() time.Duration { return timed(r.Command("diff", "work"), marker) })
	row("`review`: first screen of a 20,000-line diff", took[0].median(), peer{"`diff` into a pipe", took[1].median()}, atMostTimes(2))
}
