package config

import (
	"os"
	"path/filepath"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestOnLimitIsSetForAllForAHostAndForAnAgent(t *testing.T) {
	load := func(text string) (*Config, error) {
		file := filepath.Join(t.TempDir(), "config.toml")
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return Load(Paths{File: file})
	}
	config, err := load("on_limit = 'continue'\n[hosts.GPU1]\non_limit = 'hold'\n[quick.night]\non_limit = 'queue'\n")
	if err != nil {
		t.Fatal(err)
	}
	night := config.Quick["night"]
	got := [...]wire.OnLimit{config.Launch("other").OnLimit, config.Launch("gpu1").OnLimit, night.Start().OnLimit, Agent{}.WithDefaults(night).Start().OnLimit}
	if want := [...]wire.OnLimit{wire.OnLimitContinue, wire.OnLimitHold, wire.OnLimitQueue, wire.OnLimitQueue}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	for _, mistake := range []string{"on_limit = 'wait'", "[quick.make]\ncommand = 'make'\non_limit = 'hold'"} {
		if _, err := load(mistake); wire.CodeOf(err) != wire.CodeBadConfig {
			t.Errorf("%q gave %v", mistake, err)
		}
	}
}
