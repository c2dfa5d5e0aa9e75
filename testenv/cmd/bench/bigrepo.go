//go:build unix

package main

// makeRepository makes the repository app, with 100 files in each of the folders d0 to d499: d0/f0 to d499/f49999.
const makeRepository = `set -e; git config --global user.name Dev; git config --global user.email dev@example.com; git config --global gc.auto 0
	git init -qb main app; cd app
	awk 'BEGIN { print "commit refs/heads/main\ncommitter Dev <dev@example.com> 0 +0000\ndata 0"
		for (i = 0; i < 50000; i++) printf "M 644 inline d%d/f%d\ndata <<E\nline %d\nE\n", i / 100, i, i }' | git fast-import --quiet
	git reset -q --hard`
