package layout

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

// A front end that cannot name a call or the client beneath the operations has no way to a host but through them.
func TestFrontEndsReachHostsOnlyThroughTheOperations(t *testing.T) {
	files := token.NewFileSet()
	for _, frontEnd := range []string{"controller/internal/cli", "controller/internal/mcp", "controller/internal/ui", "controller/internal/web/page", "controller/orca"} {
		err := filepath.WalkDir(filepath.Join("..", "..", frontEnd), func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
			if err != nil {
				return err
			}
			ast.Inspect(file, func(node ast.Node) bool {
				if what := wireCall(node); what != "" {
					t.Errorf("%s uses %s; add an operation to controller/internal/ops, and call that", files.Position(node.Pos()), what)
				}
				return true
			})
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

// wireCall names what a node uses of the layer below the operations, if anything.
func wireCall(node ast.Node) string {
	switch node := node.(type) {
	case *ast.ImportSpec:
		if node.Path.Value == `"`+modulePrefix+`controller/internal/client"` {
			return "the package client"
		}
	case *ast.SelectorExpr:
		if pkg, is := node.X.(*ast.Ident); is {
			if name := pkg.Name + "." + node.Sel.Name; name == "wire.Call" || name == "api.Request" {
				return name
			}
		}
	}
	return ""
}
