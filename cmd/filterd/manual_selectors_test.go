package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/shlex"
)

// The manual shows selectors in four ways, and each is run:
//   - every line of a sql block must compile;
//   - so must one in double quotes after jms.selector=, --selector or Selector(;
//   - a table that starts "| Selector | Properties |" gives results under Result, default or starlight,
//     and so does one that starts "| Selector | Message |", whose messages are lines for eval;
//   - in a console block, check, eval and inspect must print what follows them.
var (
	sqlBlock       = regexp.MustCompile("(?s)```sql\n(.*?)\n```")
	quotedSelector = regexp.MustCompile(`(?:"jms\.selector=|--selector "|Selector\(")([^"\n]*)"`)
	resultTable    = regexp.MustCompile(`(?m)^\| Selector \| (Properties|Message) \|.*\n(?:\|.*\n)+`)
	consoleBlock   = regexp.MustCompile("(?s)```console\n(.*?\n)```")
	offlineCommand = regexp.MustCompile(`^(?:echo '([^']*)' \| )?(?:bin/)?filterd ((?:check|eval|inspect) .*)$`)
)

// examplesInManual returns the matches on every page, and fails if there are fewer than least.
func examplesInManual(t *testing.T, example *regexp.Regexp, least int) (matches [][]string) {
	t.Chdir("../..")
	pages, _ := filepath.Glob("docs/*.md")
	for _, page := range append(pages, "README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		matches = append(matches, example.FindAllStringSubmatch(string(text), -1)...)
	}
	if len(matches) < least {
		t.Fatalf("the manual has %d examples like %s, not %d", len(matches), example, least)
	}
	return matches
}

func TestTheManualsSelectorsCompile(t *testing.T) {
	for name, example := range map[string]*regexp.Regexp{"blocks": sqlBlock, "quoted": quotedSelector} {
		t.Run(name, func(t *testing.T) {
			for _, match := range examplesInManual(t, example, 1) {
				for source := range strings.Lines(match[1]) {
					if status, _, stderr := invoke(t, "", "check", "--", source); status != 0 || strings.Contains(stderr, "can never be true") {
						t.Errorf("%s: %s", source, stderr)
					}
				}
			}
		})
	}
}

func TestTheManualsTablesOfResults(t *testing.T) {
	dialects := map[string]string{"Result": "default", "default": "default", "starlight": "starlight"}
	for _, table := range examplesInManual(t, resultTable, 4) {
		var rows [][]string
		for row := range strings.Lines(strings.ReplaceAll(table[0], "`", "")) {
			rows = append(rows, strings.Split(strings.Trim(row, "| \n"), " | "))
		}
		if !slices.ContainsFunc(rows[0], func(heading string) bool { return dialects[heading] != "" }) {
			t.Errorf("the table %q states no result", rows[0])
		}
		for _, row := range rows[2:] {
			if table[1] == "Properties" {
				row[1] = `{"properties": ` + row[1] + `}`
			}
			for column, heading := range rows[0] {
				if dialect := dialects[heading]; dialect != "" {
					if got := resultOfExample(t, dialect, row[0], row[1]); got != row[column] {
						t.Errorf("%s on %s is %s in the %s dialect, and the manual says %s", row[0], row[1], got, dialect, row[column])
					}
				}
			}
		}
	}
}

func resultOfExample(t *testing.T, dialect, source, line string) string {
	_, stdout, stderr := invoke(t, line, "eval", "--json", "--explain", "--dialect", dialect, "--", source)
	if strings.HasPrefix(stderr, "selector:") {
		return "refused"
	}
	var explained struct{ Clauses []struct{ Result string } }
	if err := json.Unmarshal([]byte(stdout), &explained); err != nil {
		t.Fatalf("%s on %s: %s", source, line, stderr)
	}
	return explained.Clauses[0].Result
}

func TestTheManualsTranscriptsOfSelectors(t *testing.T) {
	run := 0
	for _, block := range examplesInManual(t, consoleBlock, 1) {
		for _, exchange := range regexp.MustCompile(`(?m)^\$ `).Split(block[1], -1) {
			line, want, _ := strings.Cut(exchange, "\n")
			command := offlineCommand.FindStringSubmatch(line)
			if command == nil {
				continue
			}
			args, err := shlex.Split(command[2])
			if err != nil {
				t.Fatal(err)
			}
			if _, stdout, stderr := invoke(t, command[1], args...); stdout+stderr != want {
				t.Errorf("%s prints\n%s\nand the manual says\n%s", line, stdout+stderr, want)
			}
			run++
		}
	}
	if run < 6 {
		t.Errorf("only %d commands were run", run)
	}
}
