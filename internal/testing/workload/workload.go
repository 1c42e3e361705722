// Package workload makes the seeded messages and selectors that the benchmarks share.
package workload

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
)

// Payloads returns varied JSON documents of exactly that size. LZ4 takes a hundred of 1 KiB to about 32 kB.
func Payloads(count, size int) [][]byte {
	random := rand.New(rand.NewPCG(1, 1))
	goods := []string{"hex bolt", "washer", "wing nut", "bracket", "hinge", "rivet", "spring clip", "dowel"}
	payloads := make([][]byte, count)
	for i := range payloads {
		document := fmt.Appendf(nil, `{"n":"000000000000","customer":"c-%06d","lines":[{}`, random.IntN(1e6))
		for {
			line := fmt.Sprintf(`,{"sku":"SKU-%06d","description":%q,"quantity":%d,"price":%.2f}`,
				random.IntN(1e6), goods[random.IntN(len(goods))], 1+random.IntN(20), 100*random.Float64())
			if len(document)+len(line)+len("]}") > size {
				break
			}
			document = append(document, line...)
		}
		payloads[i] = fmt.Appendf(document, "%*s", size-len(document), "]}")
	}
	return payloads
}

// Orders returns messages with ten properties, two of them the type of another.
func Orders(count, payloadSize int) []entrytest.Message {
	random := rand.New(rand.NewPCG(2, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	orders := make([]entrytest.Message, count)
	for i, payload := range Payloads(count, payloadSize) {
		orders[i] = entrytest.Message{Payload: payload, Properties: []string{
			"channel", pick("web", "shop", "phone"),
			"customer", "c" + strconv.Itoa(random.IntN(4000)),
			"quantity", strconv.Itoa(random.IntN(200)), "quantity_jsmtype", "int",
			"currency", pick("EUR", "USD", "JPY"),
			"sku", fmt.Sprintf("%s-%04d-%s", pick("TOOL", "BOOK", "FOOD"), random.IntN(1e4), pick("S", "M", "XL")),
			"rush", pick("true", "false"), "rush_jsmtype", "boolean",
			"trace", strconv.FormatUint(random.Uint64(), 16),
			"region", pick("eu", "us", "apac", "latam"),
		}}
	}
	return orders
}

// Case is one question about [Orders], in each engine's language.
type Case struct{ Name, JMS, Expr, CEL string }

// Cases returns the questions.
func Cases() []Case {
	customers := make([]string, 1000)
	for i := range customers {
		customers[i] = fmt.Sprintf("'c%d'", 4*i)
	}
	list := strings.Join(customers, ", ")
	const equal, three = "region == 'eu'", "region == 'eu' && quantity > 100 && rush"
	return []Case{
		{"equality", "region = 'eu'", equal, equal},
		{"three-clauses", "region = 'eu' AND quantity > 100 AND rush = TRUE", three, three},
		{"in-1000", "customer IN (" + list + ")", "customer in [" + list + "]", "customer in [" + list + "]"},
		{"like", "sku LIKE 'TOOL-%-XL'", "sku startsWith 'TOOL-' && sku endsWith '-XL'", "sku.startsWith('TOOL-') && sku.endsWith('-XL')"},
	}
}
