// Prints, as JSON, the calls within a module as x/tools resolves them. Tests are left out.
package main

import (
	"encoding/json"
	"go/ast"
	"go/token"
	"go/types"
	"log"
	"os"
	"path/filepath"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/types/typeutil"
)

type place struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	Name string `json:"name,omitempty"`
}

type call struct {
	place
	Targets    []place `json:"targets"`
	Overriders []place `json:"overriders"`
}

type module struct {
	root  string
	files *token.FileSet
	own   map[*types.Package]bool
}

func (m module) place(position token.Pos, name string) place {
	at := m.files.PositionFor(position, false)
	path, _ := filepath.Rel(m.root, at.Filename)
	return place{path, at.Line, name}
}

// implementations lists the module's methods that a call of an interface's method may run.
func (m module) implementations(method *types.Func) []place {
	found := []place{}
	receiver := method.Signature().Recv()
	if receiver == nil || !types.IsInterface(receiver.Type()) {
		return found
	}
	wanted := receiver.Type().Underlying().(*types.Interface)
	for pkg := range m.own {
		for _, name := range pkg.Scope().Names() {
			named, ok := pkg.Scope().Lookup(name).(*types.TypeName)
			if ok && types.Implements(types.NewPointer(named.Type()), wanted) {
				each, _, _ := types.LookupFieldOrMethod(named.Type(), true, method.Pkg(), method.Name())
				found = append(found, m.place(each.Pos(), each.Name()))
			}
		}
	}
	return found
}

func main() {
	m := module{os.Args[1], token.NewFileSet(), map[*types.Package]bool{}}
	loaded, err := packages.Load(&packages.Config{Mode: packages.LoadSyntax, Dir: m.root, Fset: m.files}, "./...")
	if err != nil || packages.PrintErrors(loaded) > 0 {
		log.Fatal("The module does not compile. ", err)
	}
	for _, pkg := range loaded {
		m.own[pkg.Types] = true
	}
	var files []string
	var calls []call
	for _, pkg := range loaded {
		for _, file := range pkg.Syntax {
			files = append(files, m.place(file.Pos(), "").Path)
			for node := range ast.Preorder(file) {
				expression, ok := node.(*ast.CallExpr)
				if !ok {
					continue
				}
				callee, ok := typeutil.Callee(pkg.TypesInfo, expression).(*types.Func)
				if ok && m.own[callee.Pkg()] {
					targets := []place{m.place(callee.Pos(), callee.Name())}
					calls = append(calls, call{m.place(expression.Lparen, ""), targets, m.implementations(callee)})
				}
			}
		}
	}
	if err := json.NewEncoder(os.Stdout).Encode(map[string]any{"files": files, "calls": calls}); err != nil {
		log.Fatal(err)
	}
}
