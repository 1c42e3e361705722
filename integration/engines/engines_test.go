// Package engines races one selector on one stored message against other
// engines. It is a module of its own, to keep them out of filterd's go.mod.
package engines

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"
	"unsafe"

	"cel.dev/cel-go/cel"
	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/vm"

	"github.com/pulsar-filter/pulsar-filter/batch"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/workload"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

const entryCount = 1024

type engine func(entry []byte) bool

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func filterd(c workload.Case) engine {
	filter := must(subscription.NewFilter(subscription.Settings{Subscription: map[string]string{"jms.filtering": "true", "jms.selector": c.JMS}}))
	return func(entry []byte) bool {
		_, decision := filter.Entry(subscription.Entry{Data: entry, Verified: true}, 0, nil)
		return decision.Verdict == subscription.Accept
	}
}

// variables gives the general engines every help: our reader, only the
// properties that they name, no copies, and types known beforehand.
func variables(c workload.Case) func(entry []byte) map[string]any {
	list := must(selector.Compile(c.JMS)).Names()
	names, values := batch.NewNames(list), map[string]any{}
	var reader batch.Reader
	return func(entry []byte) map[string]any {
		must(0, reader.Open(entry, names))
		for _, p := range reader.Next().Properties {
			switch name, text := list[p.Number], unsafe.String(unsafe.SliceData(p.Value), len(p.Value)); name {
			case "quantity":
				values[name] = must(strconv.Atoi(text))
			case "rush":
				values[name] = text == "true"
			default:
				values[name] = text
			}
		}
		return values
	}
}

func exprLang(c workload.Case) engine {
	types := map[string]any{"region": "", "customer": "", "sku": "", "quantity": 0, "rush": false}
	program, read := must(expr.Compile(c.Expr, expr.Env(types), expr.AsBool())), variables(c)
	var machine vm.VM
	return func(entry []byte) bool { return must(machine.Run(program, read(entry))).(bool) }
}

func celGo(c workload.Case) engine {
	env := must(cel.NewEnv(cel.Variable("region", cel.StringType), cel.Variable("customer", cel.StringType),
		cel.Variable("sku", cel.StringType), cel.Variable("quantity", cel.IntType), cel.Variable("rush", cel.BoolType)))
	tree, issues := env.Compile(c.CEL)
	program, read := must(env.Program(must(tree, issues.Err()), cel.EvalOptions(cel.OptOptimize))), variables(c)
	return func(entry []byte) bool {
		result, _, err := program.Eval(read(entry))
		return must(result, err).Value().(bool)
	}
}

func BenchmarkMessage(b *testing.B) {
	var entries [][]byte
	for _, order := range workload.Orders(entryCount, 200) {
		entries = append(entries, entrytest.Single(order))
	}
	count := func(e engine) (selected int) {
		for _, entry := range entries {
			if e(entry) {
				selected++
			}
		}
		return selected
	}
	for _, c := range workload.Cases() {
		want := count(filterd(c))
		for i, newEngine := range []func(workload.Case) engine{filterd, exprLang, celGo} {
			b.Run("case="+c.Name+"/engine="+[]string{"filterd", "expr", "cel-go"}[i], func(b *testing.B) {
				e := newEngine(c)
				if got := count(e); got != want || got == 0 {
					b.Fatalf("%d selected, want %d", got, want)
				}
				for i := 0; b.Loop(); i++ {
					e(entries[i%entryCount])
				}
			})
		}
		b.Run("case="+c.Name+"/engine=starlight", func(b *testing.B) { runJMH(b, c, want, entries) })
	}
}

// runJMH reports the peer's time as this benchmark's own.
func runJMH(b *testing.B, c workload.Case, selected int, entries [][]byte) {
	brokerJars, err := os.ReadFile("../../build/broker.classpath")
	if _, missing := os.Stat("../../build/bench/peer.nar"); err != nil || missing != nil {
		b.Skip(`the peer is missing; "make bench-engines" fetches it`)
	}
	input, output := filepath.Join(b.TempDir(), "input"), filepath.Join(b.TempDir(), "output")
	content := fmt.Appendf(nil, "%s\n%d\n", c.JMS, selected)
	for _, entry := range entries {
		content = append(base64.StdEncoding.AppendEncode(content, entry), '\n')
	}
	must(0, os.WriteFile(input, content, 0o600))
	iteration := 500 * time.Millisecond
	if testing.Short() {
		iteration = time.Millisecond
	}
	length := fmt.Sprint(iteration.Milliseconds(), "ms")
	const bench = "../../build/bench/"
	classPath := bench + "classes:" + bench + "jars/*:" + bench + "peer:" + bench + "peer/META-INF/bundled-dependencies/*:" + string(brokerJars)
	if log, err := exec.Command("java", "-cp", classPath, "org.openjdk.jmh.Main", "-p", "file="+input, "-foe", "true", "-f", "1",
		"-bm", "avgt", "-tu", "ns", "-wi", "5", "-w", length, "-i", "2", "-r", length, "-rf", "json", "-rff", output).CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, log)
	}
	var results []struct{ PrimaryMetric struct{ Score float64 } }
	must(0, json.Unmarshal(must(os.ReadFile(output)), &results))
	for b.Loop() {
		continue // tells the testing package not to run this again with more iterations
	}
	b.ReportMetric(results[0].PrimaryMetric.Score, "ns/op")
}
