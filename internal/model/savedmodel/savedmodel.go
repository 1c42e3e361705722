// Package savedmodel runs the dense networks in TensorFlow SavedModels, without TensorFlow.
// Loading compiles the signature serving_default, for one row, into a flat list of kernels,
// and refuses by name any operation that it does not have. Files may be untrusted: see limits.go.
//
// The features and the score take the model's types, but the arithmetic between them is in float64,
// and gives the same bits on every processor. Where it overflows or is undefined, the score may be NaN.
// Unlike in TensorFlow, integers do not wrap.
package savedmodel

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/model/scoring"
)

const defaultSignature = "serving_default"

// Load reads the model whose saved_model.pb is at the root of folder.
func Load(folder fs.FS) (scoring.Model, error) {
	files, err := openFolder(folder)
	if err != nil {
		return nil, err
	}
	return load(files, defaultSignature)
}

// LoadZip reads the one model in a zip, at its root or in a folder. It keeps no hold on r.
func LoadZip(r io.ReaderAt, size int64) (scoring.Model, error) {
	files, err := openZip(r, size)
	if err != nil {
		return nil, err
	}
	return load(files, defaultSignature)
}

func load(files opener, signatureName string) (scoring.Model, error) {
	// Unlike the weights, the graph has no checksum unless it is zipped, so damage that still parses goes unnoticed.
	saved, err := files.read(graphFile, maxGraphBytes, 0)
	if err != nil {
		return nil, err
	}
	d := &decoder{}
	meta := servedGraph(d, saved)
	input, output := endpoints(d, meta, signatureName)
	g := newGraph(d, d.one(meta, metaGraphGraph).content)
	from := g.resolve(g.top, d.name(input, tensorInfoName))
	to := g.resolve(g.top, d.name(output, tensorInfoName))
	if errors.Is(d.err, errMalformed) {
		return nil, errors.New(graphFile + " is cut short or corrupt")
	} else if d.err != nil {
		return nil, d.err
	}
	if err := refuseUnsupported(g.steps); err != nil {
		return nil, err
	}
	c := &compiler{decoder: d, files: files, tensors: map[*step]tensor{}}
	c.keys = checkpointKeys(g, d.name(d.one(meta, metaGraphSaver).content, saverRestoreOp))
	features := c.features(input)
	c.tensors[from.step] = features
	score := c.compile(to)
	if d.err != nil {
		return nil, d.err
	}
	if score.size == 0 {
		return nil, errors.New("the model's output is empty")
	}
	return newNetwork(c, features, score), nil
}

func servedGraph(d *decoder, saved []byte) (served []byte) {
	for meta := range d.each(saved, savedModelMetaGraphs) {
		if served == nil && slices.Contains(d.names(d.one(meta.content, metaGraphInfo).content, infoTags), "serve") {
			served = meta.content
		}
	}
	if served == nil {
		d.fail(`%s holds no graph with the tag "serve"`, graphFile)
	}
	return served
}

// endpoints finds a signature's one input, and its first output by name, which is the first in TensorFlow too.
func endpoints(d *decoder, meta []byte, name string) (input, output []byte) {
	signatures := d.table(meta, metaGraphSignatures)
	delete(signatures, "__saved_model_init_op")
	signature, found := signatures[name]
	if !found {
		d.fail("the model has no signature %s (it has %s): pass signatures= to tf.saved_model.save", name, listed(signatures))
	}
	inputs, outputs := d.table(signature.content, signatureInputs), d.table(signature.content, signatureOutputs)
	if len(inputs) != 1 {
		d.fail("the model has %d inputs (%s): export it with one, of the shape [batch, features]", len(inputs), listed(inputs))
	}
	if len(outputs) == 0 {
		d.fail("the model has no output")
	}
	if d.err != nil {
		return nil, nil
	}
	first := func(of map[string]field) []byte { return of[slices.Min(slices.Collect(maps.Keys(of)))].content }
	return first(inputs), first(outputs)
}

func refuseUnsupported(steps []*step) error {
	refused := map[string]bool{}
	for _, s := range steps {
		if _, known := operations[s.op]; !known && !isCall(s.op) && !isIdentity(s.op) && !isSource(s.op) {
			refused[s.op] = true
		}
	}
	hint := "only dense networks run here"
	switch {
	case len(refused) == 0:
		return nil
	case refused["XlaCallModule"]:
		hint = "export it with KERAS_BACKEND=tensorflow"
	case refused["RandomUniform"] || refused["RandomStandardNormal"] || refused["StatelessRandomUniformV2"]:
		hint = "if it was exported with training=True, export it without"
	}
	return fmt.Errorf("the model uses operations that are not supported (%s): %s", listed(refused), hint)
}

// listed names a map's keys, briefly.
func listed[V any](named map[string]V) string {
	const most = 10
	if len(named) == 0 {
		return "none"
	}
	names := slices.Sorted(maps.Keys(named))
	if len(names) > most {
		names = append(names[:most], "...")
	}
	for i, name := range names {
		quoted := fmt.Sprintf("%.80q", name)
		names[i] = quoted[1 : len(quoted)-1]
	}
	return strings.Join(names, ", ")
}
