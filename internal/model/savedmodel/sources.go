package savedmodel

import (
	"math"
	"slices"
)

const (
	shapeDimensions, shapeUnknown = 2, 3
	dimensionSize                 = 1

	tensorType, tensorShape, tensorRaw, tensorStrings = 1, 2, 4, 8
)

// isSource reports whether an operation computes nothing.
func isSource(op string) bool {
	return op == "Const" || op == "VarHandleOp" || op == "VariableV2" || op == "Placeholder" || op == "NoOp"
}

func (c *compiler) source(s *step) tensor {
	switch s.op {
	case "Const":
		return c.literal(c.attribute(s, "value", attrTensor).content)
	case "VarHandleOp", "VariableV2":
		return c.variable(s)
	}
	c.fail("it has no value, and is not the model's input")
	return tensor{}
}

func (d *decoder) shape(message []byte) (shape []int, known bool) {
	for dimension := range d.each(message, shapeDimensions) {
		shape = append(shape, int(int64(d.one(dimension.content, dimensionSize).bits)))
	}
	return shape, d.one(message, shapeUnknown).bits == 0
}

// literal reads a TensorProto. A list of values that ends early goes on with its last.
func (c *compiler) literal(message []byte) tensor {
	shape, _ := c.shape(c.one(message, tensorShape).content)
	t := c.result(c.dataType(c.one(message, tensorType)), shape)
	e := encodings[t.dataType]
	if raw := c.one(message, tensorRaw).content; len(raw) > 0 {
		c.fill(t, raw)
		return t
	}
	rest, last := t.constants, 0.0
	for bits := range c.numbers(message, e.list, e.wire) {
		if len(rest) == 0 {
			c.fail("it has more values than its shape %v holds", shape)
			break
		}
		last = e.decode(bits)
		rest[0], rest = last, rest[1:]
	}
	for i := range rest {
		rest[i] = last
	}
	return t
}

func (c *compiler) fill(t tensor, raw []byte) {
	if c.err == nil && !encodings[t.dataType].decodeRaw(t.constants, raw) {
		c.fail("its %d bytes do not fit its shape %v", len(raw), t.shape)
	}
}

func (c *compiler) variable(s *step) tensor {
	if c.checkpoint == nil {
		if c.checkpoint, c.err = openCheckpoint(c.files); c.err != nil {
			return tensor{}
		}
	}
	key := c.keys[s]
	entry, found := c.checkpoint.entries[key]
	if key == "" || !found {
		c.fail("the variable is not in %s", indexFile)
		return tensor{}
	}
	shape, _ := c.shape(c.one(entry, entryShape).content)
	t := c.result(c.dataType(c.one(entry, entryType)), shape)
	c.fill(t, c.checkpoint.content(c.decoder, entry))
	if slices.ContainsFunc(t.constants, math.IsNaN) {
		c.fail("the variable holds NaN, as it does after training has diverged")
	}
	c.parameters += t.size
	return t
}

// checkpointKeys finds each variable's key by following the nodes that restore it, since its name is not one.
func checkpointKeys(g *graph, restore string) map[*step]string {
	if restore == "" {
		return nil
	}
	g.visit(g.top, restore)
	keys, restored := map[*step]string{}, map[*step][]string{}
	for _, s := range g.steps {
		if s.op != "AssignVariableOp" && s.op != "Assign" || len(s.inputs) != 2 {
			continue
		}
		variable, value := s.inputs[0], s.inputs[1]
		if value.op != "RestoreV2" || len(value.inputs) < 2 {
			continue
		}
		names, found := restored[value.step]
		if !found {
			names = g.names(g.attribute(value.inputs[1].step, "value", attrTensor).content, tensorStrings)
			restored[value.step] = names
		}
		if value.index < len(names) {
			keys[variable.step] = names[value.index]
		}
	}
	addKerasOriginals(g, keys)
	return keys
}

// addKerasOriginals makes up for tf.saved_model.save of a Keras 3 model, which restores a stand-in
// for each variable. Only the stand-in's initializer tells which.
func addKerasOriginals(g *graph, keys map[*step]string) {
	for _, standIn := range g.steps {
		initializer := standIn.name + "/Initializer/ReadVariableOp"
		if keys[standIn] == "" || g.top.nodes[initializer] == nil {
			continue
		}
		read := g.visit(g.top, initializer)
		if len(read.inputs) == 1 && keys[read.inputs[0].step] == "" {
			keys[read.inputs[0].step] = keys[standIn]
		}
	}
}
