package compattest

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// promisedMethods is for the types that selector shares with the dialects, whose other methods are the evaluator's.
var promisedMethods = map[string][]string{
	"selector.Value":  {"Any", "AsField", "Chars", "IsAbsent", "IsArray", "Items", "Number", "Plain"},
	"selector.Result": {"MarshalText", "String"},
}

func isPromised(pkg, line string) bool {
	name, _, _ := strings.Cut(line, " ")
	owner, member, isMember := strings.Cut(name, ".")
	if methods, isShared := promisedMethods[pkg+"."+owner]; isShared && isMember {
		return slices.Contains(methods, member)
	}
	return true
}

func TestPromisedNamesAreKept(t *testing.T) {
	for _, name := range []string{"selector", "batch", "subscription", "filterd", "client"} {
		t.Run(name, func(t *testing.T) {
			scope := load(t, "../../../"+name).Scope()
			var lines []string
			for _, name := range scope.Names() {
				if object := scope.Lookup(name); object.Exported() {
					lines = append(lines, describe(object)...)
				}
			}
			lines = slices.DeleteFunc(lines, func(line string) bool { return !isPromised(name, line) })
			Check(t, "testdata/"+name+".txt", lines)
		})
	}
}

// load reads the types that the compiler has written.
func load(t *testing.T, dir string) *types.Package {
	if _, err := os.ReadDir(dir); err != nil { // so that go test's cache sees a change there
		t.Fatal(err)
	}
	list := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.ImportPath}} {{.Export}}", dir)
	list.Stderr = t.Output()
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	path, file, _ := strings.Cut(strings.TrimSpace(string(output)), " ")
	open := func(string) (io.ReadCloser, error) { return os.Open(file) }
	loaded, err := importer.ForCompiler(token.NewFileSet(), "gc", open).Import(path)
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func describe(object types.Object) []string {
	name, kind := object.Name(), spell(object.Type())
	switch object := object.(type) {
	case *types.TypeName:
		return describeType(name, object.Type())
	case *types.Const:
		// An enum's values are promised, but for the warnings'. A limit may be raised.
		if _, isEnum := object.Type().(*types.Named); isEnum && kind != "selector.WarningKind" && kind != "time.Duration" {
			kind += " = " + object.Val().ExactString()
		}
		return []string{name + " const " + kind}
	case *types.Var:
		return []string{name + " var " + kind}
	}
	return []string{name + " " + kind}
}

func describeType(name string, t types.Type) (lines []string) {
	var shape string
	switch underlying := t.Underlying().(type) {
	case *types.Struct:
		shape = "struct"
		for field := range underlying.Fields() {
			if field.Exported() && field.Embedded() {
				lines = append(lines, fmt.Sprintf("%s.%s embedded %s", name, field.Name(), spell(field.Type())))
			} else if field.Exported() {
				lines = append(lines, fmt.Sprintf("%s.%s field %s", name, field.Name(), spell(field.Type())))
			}
		}
	case *types.Interface: // on one line, since a new method would break those who implement it
		var methods []string
		for method := range underlying.Methods() {
			methods = append(methods, method.Name()+" "+spell(method.Type()))
		}
		shape = "interface{" + strings.Join(methods, "; ") + "}"
	default:
		shape = spell(underlying)
	}
	onValue := types.NewMethodSet(t)
	for selection := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if method, receiver := selection.Obj(), "pointer"; method.Exported() {
			if onValue.Lookup(nil, method.Name()) != nil {
				receiver = "value"
			}
			lines = append(lines, fmt.Sprintf("%s.%s %s method %s", name, method.Name(), receiver, spell(method.Type())))
		}
	}
	return append(lines, name+" type "+shape)
}

var unexported = regexp.MustCompile(`\w+\.[a-z]\w*`)

// spell leaves out what may change freely: the names of parameters and of unexported types.
func spell(t types.Type) string {
	return unexported.ReplaceAllString(types.TypeString(unnamed(t), publicName), "_")
}

// publicName gives the package by which a program knows a type.
func publicName(p *types.Package) string {
	if strings.Contains(p.Path(), "/internal/selector/") {
		return "selector"
	}
	return p.Name()
}

func unnamed(t types.Type) types.Type {
	signature, isFunc := t.(*types.Signature)
	if !isFunc {
		return t
	}
	strip := func(tuple *types.Tuple) *types.Tuple {
		var variables []*types.Var
		for v := range tuple.Variables() {
			variables = append(variables, types.NewParam(token.NoPos, nil, "", unnamed(v.Type())))
		}
		return types.NewTuple(variables...)
	}
	return types.NewSignatureType(nil, nil, nil, strip(signature.Params()), strip(signature.Results()), signature.Variadic())
}
