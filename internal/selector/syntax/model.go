package syntax

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// ModelCall is a call such as k-means(centroid[0], pumps.arff, temp, vib). Whoever supplies a selector's values scores it.
type ModelCall struct {
	Function  string  // in lower case
	Operation string  // in lower case; empty for tensorflow and model_exists
	Index     int     // in brackets after the operation, or -1
	Model     string  // a file's name, with no slash
	Features  []Input // empty if the model's own names are meant
}

const (
	// ModelExists is the function that asks for a model, and scores nothing.
	ModelExists = "model_exists"
	tensorFlow  = "tensorflow"

	maxModelName  = 200
	maxModelCalls = 32
	maxFeatures   = 10_000
)

// modelOperation has the bounds that hold for any model. Each is NULL if there is none.
type modelOperation struct {
	Name        string
	indexed     bool
	Least, Most value.Value
}

// ModelFunctions has each function's operations.
var ModelFunctions = func() map[string][]modelOperation {
	zero, one := value.Long(0), value.Long(1)
	clustering := []modelOperation{
		{Name: "distance", Least: zero}, {Name: "clusterlabel", Least: zero}, {Name: "centroid", indexed: true},
		{Name: "clustersizes", indexed: true, Least: zero}, {Name: "totalclusters", Least: one}, {Name: "wcss", Least: zero},
	}
	regression := []modelOperation{{Name: "predict"}}
	classifying := []modelOperation{{Name: "classify"}, {Name: "classifyprob", Least: zero, Most: one}}
	predicting := []modelOperation{{Name: "predict"}, {Name: "predictprob", Least: zero, Most: one}}
	components := []modelOperation{{Name: ExplainedVariance, indexed: true, Least: zero}, {Name: "applypca", indexed: true}}
	return map[string][]modelOperation{
		"k-means": clustering, "k-means_lloyd": clustering, "g-means": clustering, "x-means": clustering, "hierarchical": clustering,
		"linear_regression": regression, "ols": regression, "ridge": regression, "lasso": regression,
		"decision_tree": classifying, "random_forest": classifying, "naive_bayes": classifying, "logistic_regression": classifying,
		"mlp": predicting, "lda": predicting, "qda": predicting, "knn": classifying[:1],
		"isolation_forest": {{Name: "score", Least: zero, Most: one}, {Name: "is_anomaly", Least: zero, Most: one}},
		"pca":              components, "pca_fit": components, "pca_cor": components,
		tensorFlow: nil, ModelExists: nil,
	}
}()

// ExplainedVariance is the operation whose bound depends on its index.
const ExplainedVariance = "explainedvariance"

// hyphenatedFunction takes a name such as k-means for one token, where a bracket follows. Elsewhere the hyphen subtracts.
func (p *Parser) hyphenatedFunction() {
	if p.Token.End-p.Token.Start != 1 || !strings.HasPrefix(p.source[p.Token.End:], "-") {
		return
	}
	ahead := Scanner{source: p.source, offset: p.endOfName(p.Token.End + 1), grammar: p.grammar}
	name := p.source[p.Token.Start:ahead.offset]
	if _, isFunction := ModelFunctions[strings.ToLower(name)]; isFunction && chars.IsASCII(name) && ahead.Scan().Kind == TokenOpen {
		p.Token.End = p.Token.Start + len(name)
		p.offset = p.Token.End
	}
}

// modelCall parses the arguments of a model's function. The whole call is one name to the rest of the program.
func (p *Parser) modelCall(start int, function string) *Node {
	call, usage := &ModelCall{Function: function, Index: -1}, modelUsage(function)
	var spelt []string
	if operations := ModelFunctions[function]; operations != nil {
		p.Advance()
		spelt = append(spelt, p.modelOperation(call, operations, usage))
		if p.Token.Kind != TokenComma {
			p.unexpected("where the model should follow", usage)
		}
	}
	call.Model = p.modelName(usage)
	if spelt = append(spelt, call.Model); endOfModelName(call.Model, 0) < len(call.Model) {
		spelt[len(spelt)-1] = chars.SpellString(call.Model)
	}
	for function != ModelExists && p.Accept(TokenComma) {
		feature := p.modelFeature(usage)
		call.Features, spelt = append(call.Features, feature), append(spelt, feature.Name)
	}
	p.Expect(TokenClose, "in "+function+", whose arguments are names", usage)
	if len(call.Features) > maxFeatures {
		p.Refuse(Span{start, p.lastEnd}, "a model can have "+strconv.Itoa(maxFeatures)+" features", "name fewer")
	}
	input := &Input{Name: function + "(" + strings.Join(spelt, ", ") + ")", Kind: ModelInput, Call: call}
	if !slices.Contains(p.modelCalls, input.Name) {
		p.modelCalls = append(p.modelCalls, input.Name)
	}
	if len(p.modelCalls) > maxModelCalls {
		p.Refuse(Span{start, p.lastEnd}, "a selector can have "+strconv.Itoa(maxModelCalls)+" different calls of models", "train one model that does their work")
	}
	return p.input(start, input)
}

func modelUsage(function string) string {
	switch function {
	case ModelExists:
		return "for example: model_exists(pumps.arff)"
	case tensorFlow:
		return "for example: TensorFlow(pump_network, temp, vib)"
	}
	return "for example: " + function + "(" + ModelFunctions[function][0].example() + ", pumps.arff, temp, vib)"
}

func (o modelOperation) example() string {
	if o.indexed {
		return o.Name + "[0]"
	}
	return o.Name
}

func (p *Parser) modelOperation(call *ModelCall, operations []modelOperation, usage string) (spelt string) {
	t := p.Token
	if t.Kind != TokenName && t.Kind != TokenPath {
		p.unexpected("where an operation should be, with no quotes", usage)
		return ""
	}
	name, index, indexed := strings.Cut(strings.ToLower(p.Text(t.Span)), "[")
	number, err := strconv.Atoi(strings.TrimSuffix(index, "]"))
	at := slices.IndexFunc(operations, func(o modelOperation) bool { return o.Name == name && o.indexed == indexed })
	if at < 0 || indexed && err != nil {
		var examples []string
		for _, o := range operations {
			examples = append(examples, o.example())
		}
		p.Refuse(t.Span, call.Function+" has no operation "+chars.Quote(p.Text(t.Span)), "the operation comes before the model; it has "+strings.Join(examples, ", "))
		return ""
	}
	p.Advance()
	if call.Operation = name; !indexed {
		return name
	}
	call.Index = number
	return name + "[" + strconv.Itoa(number) + "]"
}

// modelName reads what follows the current token as a file's name, in which a hyphen is no operator.
func (p *Parser) modelName(usage string) string {
	p.skipBlanks()
	at := Span{p.offset, endOfModelName(p.source, p.offset)}
	name := p.Text(at)
	if name != "" {
		p.offset, p.Token.End = at.End, at.End
	}
	if p.Advance(); name == "" {
		at = p.Token.Span
		name, _ = p.stringLiteral("where a model's name should be", usage)
	}
	if name == "" || name[0] == '.' || len(name) > maxModelName || strings.ContainsAny(name, `/\`) || strings.ContainsFunc(name, unicode.IsControl) {
		p.Refuse(at, "no model can be named "+chars.Quote(name), "name a file within the directory of models, such as pumps.arff; the file plant/pumps.arff is named plant.pumps.arff")
	}
	return name
}

func endOfModelName(source string, start int) int {
	rest, _, _ := strings.Cut(source[start:min(len(source), start+2*maxModelName)], "/*")
	if length := strings.IndexAny(rest, " \t\f\r\n,()'\"`"); length >= 0 {
		return start + length
	}
	return start + len(rest)
}

func (p *Parser) modelFeature(usage string) Input {
	n := p.Nested((*Parser).Primary)
	if n.Kind != NodeName || n.Input != nil && n.Input.Kind == ModelInput {
		p.Refuse(n.Span, "a feature is the name of a property or a field", usage)
	}
	return *n.Source()
}
