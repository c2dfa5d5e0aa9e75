package wire

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
)

// constantsOf returns the values of this package's constants of a type.
func constantsOf(t *testing.T, typeName string) (values []string) {
	t.Helper()
	names, _ := filepath.Glob("*.go")
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.ValueSpec); ok && len(spec.Values) == 1 {
				if kind, ok := spec.Type.(*ast.Ident); ok && kind.Name == typeName {
					value, _ := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value)
					values = append(values, value)
				}
			}
		}
	}
	return values
}

func TestEveryOperationIsDeclaredWithAListedCapability(t *testing.T) {
	ops := constantsOf(t, "Op")
	if len(ops) != len(Ops()) {
		t.Errorf("there are %d constants and %d declarations", len(ops), len(Ops()))
	}
	for _, op := range ops {
		if !slices.Contains(Capabilities(), Op(op).Capability()) {
			t.Errorf("%s needs a row in operations, with a capability that Capabilities lists", op)
		}
	}
	for _, capability := range constantsOf(t, "Capability") {
		if !slices.Contains(Capabilities(), Capability(capability)) {
			t.Errorf("Capabilities does not list %s", capability)
		}
	}
}

func TestANewFieldNeedsItsCapability(t *testing.T) {
	held := &Prompt{HoldOnFailure: true}
	for _, c := range []struct {
		call    Call
		offered []Capability
		want    Capability
	}{
		{Call{Op: OpPrompt, Prompt: &Prompt{}, TryNow: true}, []Capability{CapChat}, ""},
		{Call{Op: OpPrompt, Prompt: held}, []Capability{CapQueue}, CapChat},
		{Call{Op: OpPrompt, Prompt: held}, []Capability{CapChat}, CapQueue},
		{Call{Op: OpPrompt, Prompt: held}, []Capability{CapChat, CapQueue}, ""},
		{Call{Op: OpStart, Start: &Start{OnLimit: OnLimitHold}}, []Capability{CapSessions}, CapQueue},
	} {
		if got := c.call.Missing(c.offered); got != c.want {
			t.Errorf("%+v offered %v misses %q, want %q", c.call, c.offered, got, c.want)
		}
	}
}

func TestAnEmptyReplyIsRefusedWhereCallersRelyOnMore(t *testing.T) {
	for _, op := range Ops() {
		if call := (Call{Op: op}); op.Changes() && CodeOf(call.CheckReply(&Reply{})) != CodeBadFrame {
			t.Errorf("%s may be answered without its session", op)
		}
	}
}
