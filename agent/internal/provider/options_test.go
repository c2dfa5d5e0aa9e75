package provider

import (
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestRefusalNamesWhatIsListed(t *testing.T) {
	catalog := wire.Catalog{
		Models:      []wire.Model{{Name: "Big", Aliases: []string{"big-5"}, Efforts: []string{"low", "high"}}, {Name: "small"}},
		Permissions: []wire.Permissions{wire.PermitAsk, wire.PermitPlan},
	}
	for options, want := range map[wire.Options]string{
		{}:                               "",
		{Model: "BIG-5", Effort: "High"}: "",
		{Effort: "low"}:                  "",
		{Model: "huge"}:                  "Big, small",
		{Effort: "max"}:                  "low, high",
		{Model: "small", Effort: "low"}:  "no choice of effort",
		{Permissions: wire.PermitFull}:   "ask, plan",
	} {
		err := CheckOptions("agent", catalog, options)
		if want == "" && err != nil || want != "" && (wire.CodeOf(err) != wire.CodeBadOption || !strings.Contains(err.Error(), want)) {
			t.Errorf("%+v gave %v, want %q", options, err, want)
		}
	}
}

func TestFullModelIDPassesAndATypoDoesNot(t *testing.T) {
	catalog := wire.Catalog{TakesModelIDs: true, Models: []wire.Model{
		{Name: "sonnet", Aliases: []string{"claude-sonnet-5-5", "sonnet[1m]"}, Efforts: []string{"low"}}, {Name: "opus"}, {Name: "gpt-5.5"}, {Name: "claude-haiku-4-5-20251001"},
	}}
	for _, id := range []string{
		"claude-sonnet-4-5-20250929", "claude-sonnet-4-5[1m]", "claude-sonnet-4-5@20250929", "claude-haiku-4-5@20251001", "us.anthropic.claude-opus-4-1-20250805-v1:0",
		"arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/a1b2c3", "gpt-5.6", "gpt-5.5-mini", "o3", "qwen3-coder:30b", "deepseek-chat",
	} {
		if err := CheckOptions("agent", catalog, wire.Options{Model: id, Effort: "low"}); err != nil || !strings.Contains(ModelWarning("agent", catalog, id), id) {
			t.Errorf("%s gave %v, and the warning %q", id, err, ModelWarning("agent", catalog, id))
		}
		if err := CheckOptions("agent", wire.Catalog{Models: catalog.Models}, wire.Options{Model: id}); err == nil {
			t.Errorf("%s passed for a provider that takes only what it lists", id)
		}
	}
	for _, typo := range []string{"sonet", "nonesuch", "hal-9000", "no-such-model", "sonnet-4.5", "opus4", "sonnet[2m]", "claude-sonet-5-5", "claude-sonnet-5.5", "gtp-5.5", "gpt5.5", "4.5", "--help", "opus 4 please"} {
		if err := CheckOptions("agent", catalog, wire.Options{Model: typo}); wire.CodeOf(err) != wire.CodeBadOption {
			t.Errorf("%s gave %v", typo, err)
		}
	}
	if warning := ModelWarning("agent", catalog, "Sonnet"); warning != "" {
		t.Errorf("a listed model has the warning %q", warning)
	}
}
