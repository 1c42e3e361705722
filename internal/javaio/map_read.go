package javaio

import (
	"bytes"
	"errors"
	"fmt"
)

// ReadMap returns the entries in the body of a map message. It builds no object
// of the sender's choosing: a class that a JMS map cannot hold is an error.
func ReadMap(body []byte) (map[string]any, error) {
	rest, isSerialised := bytes.CutPrefix(body, []byte(serialHeader))
	if !isSerialised {
		return nil, errors.New("the body does not begin as Java's serialisation does")
	}
	r := mapReader{input: input{rest: rest}}
	values := map[string]any{} // the stated count is no size to trust
	for count := numberOf(r.blockData(4)); count > 0; count-- {
		key := r.decode(r.blockData(numberOf(r.blockData(2))))
		if r.err != nil {
			break
		}
		if values[key] = r.object(); r.err != nil {
			return nil, fmt.Errorf("entry %.40q: %w", key, r.err)
		}
	}
	if extra := len(r.block) + len(r.rest); r.err == nil && extra > 0 {
		r.err = fmt.Errorf("%d bytes follow", extra)
	}
	if r.err != nil {
		return nil, fmt.Errorf("after %d entries: %w", len(values), r.err)
	}
	return values, nil
}

type mapReader struct {
	input
	block   []byte // what is left of the current one
	handles []any  // each a *class or a value
}

// blockData reads across as many blocks as it takes.
func (r *mapReader) blockData(size uint64) (data []byte) {
	for uint64(len(r.block)) < size {
		data, size = append(data, r.block...), size-uint64(len(r.block))
		switch tag := r.tag(); tag {
		case tcBlockData:
			r.block = r.take(r.number(1))
		case tcBlockDataLong:
			r.block = r.take(r.number(4))
		default:
			r.unexpected(tag, "a count or a key")
			return nil
		}
	}
	data, r.block = append(data, r.block[:size]...), r.block[size:]
	return data
}

func (r *mapReader) unexpected(tag byte, want string) {
	r.fail(fmt.Errorf("type code %#x stands where %s should", tag, want))
}

func (r *mapReader) object() (value any) {
	if len(r.block) > 0 {
		r.fail(errors.New("other data stands where a value should"))
	}
	switch tag := r.tag(); tag {
	case tcNull:
		return nil
	case tcReference:
		value = r.reference()
		if _, isClass := value.(*class); isClass {
			r.fail(errors.New("the value refers to a class"))
		}
		return value
	case tcString:
		value = r.utf(2)
	case tcLongString:
		value = r.utf(8)
	case tcObject, tcArray, tcEnum:
		value = r.instance(tag)
	default:
		r.unexpected(tag, "a value")
	}
	r.handles = append(r.handles, value)
	return value
}

func (r *mapReader) instance(tag byte) any {
	c := r.class(false)
	if tag == tcArray && c == byteArray {
		return r.byteArray()
	}
	for _, kind := range primitives {
		if tag == tcObject && c == kind.box {
			return r.primitive(kind)
		}
	}
	r.fail(errors.New("the value does not fit its class"))
	return nil
}

func (r *mapReader) reference() any {
	index := r.number(4) - firstHandle
	if index >= uint64(len(r.handles)) {
		r.fail(errors.New("a reference names nothing that came before it"))
		return nil
	}
	return r.handles[index]
}

// class returns nil for no class, and after an error.
func (r *mapReader) class(isParent bool) *class {
	switch tag := r.tag(); tag {
	case tcNull:
	case tcReference:
		c, isClass := r.reference().(*class)
		if !isClass {
			r.fail(errors.New("the class refers to a value"))
		}
		return c
	case tcClassDesc:
		return r.classDescriptor(isParent)
	case tcProxyClassDesc:
		r.refuse("java.lang.reflect.Proxy")
	default:
		r.unexpected(tag, "a class")
	}
	return nil
}

func (r *mapReader) classDescriptor(isParent bool) *class {
	name := r.utf(2)
	c := classNamed(name)
	if c == nil {
		r.refuse(name)
		return nil
	}
	r.handles = append(r.handles, c)
	// No parent has one of its own, and that bounds the recursion.
	if isParent && c.parent != nil || !bytes.Equal(r.take(uint64(len(c.descriptor))), c.descriptor) || r.parentDiffers(c) {
		r.fail(fmt.Errorf("class %s is not described as Java does", name))
		return nil
	}
	return c
}

func (r *mapReader) parentDiffers(c *class) bool {
	if c.parent == nil {
		return r.tag() != tcNull
	}
	return r.class(true) != c.parent
}

func (r *mapReader) refuse(className string) {
	r.fail(fmt.Errorf("class %.100q is refused: a JMS map holds only primitives, strings and byte arrays", className))
}

func classNamed(name string) *class {
	switch name {
	case number.name:
		return number
	case byteArray.name:
		return byteArray
	}
	for _, kind := range primitives {
		if kind.box.name == name {
			return kind.box
		}
	}
	return nil
}
