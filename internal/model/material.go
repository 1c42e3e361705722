package model

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/model/dataset"
	"github.com/pulsar-filter/pulsar-filter/internal/model/learn"
	"github.com/pulsar-filter/pulsar-filter/internal/model/savedmodel"
	"github.com/pulsar-filter/pulsar-filter/internal/model/scoring"
)

// Files are read whole, so that what is trained on is what was digested.
const (
	maxModelSize    = 128 << 20
	maxSettingsSize = 1 << 20
)

var errChanging = errors.New("it is still being written")

// unreadable is a failure of the file system, which may pass.
type unreadable struct{ error }

// material is a model's files, as they were at one moment.
type material struct {
	file     string // relative to the directory
	data     []byte // a SavedModel's folder is made a zip
	digest   [sha256.Size]byte
	settings settings
}

// product is a model with its description.
type product struct {
	model       scoring.Model
	description scoring.Description
}

// gather reads what was seen, or fails with errChanging if that is no longer what is there.
func gather(dir string, seen sighting) (*material, error) {
	before, after := newDirectory(dir), newDirectory(dir)
	defer before.close()
	defer after.close()
	f := before.folder(seen.folder)
	found := f.find(seen.path)
	var m *material
	var err error
	if found.sighting == seen {
		m, err = f.gather(found)
	}
	if found.sighting != seen || after.folder(seen.folder).find(seen.path).sighting != seen {
		return nil, fmt.Errorf("%s: %w", seen.file(), errChanging)
	}
	return m, err
}

func (f *folder) gather(found finding) (m *material, err error) {
	m = &material{file: found.file()}
	if len(found.files) > 0 && found.files[0] == found.path {
		m.data, err = f.read(found.path, maxModelSize, 0)
	} else {
		m.data, err = f.pack(found)
	}
	if err != nil {
		return nil, err
	}
	format, isTable := dataset.FormatOf(found.path)
	m.digest = sha256.Sum256(fmt.Appendf(nil, "%v %x", format == dataset.CSV, sha256.Sum256(m.data)))
	if isTable && len(found.files) > 1 {
		text, err := f.read(found.files[1], maxSettingsSize, 0)
		if err != nil {
			return nil, err
		}
		if m.settings, err = parseSettings(path.Join(f.name, found.files[1]), text); err != nil {
			return nil, err
		}
	}
	return m, nil
}

func (f *folder) pack(found finding) ([]byte, error) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	var size int64
	for _, file := range found.files {
		data, err := f.read(file, maxModelSize, size)
		if err != nil {
			return nil, err
		}
		size += int64(len(data))
		member, err := archive.CreateHeader(&zip.FileHeader{Name: strings.TrimPrefix(file, found.path+"/")})
		if err == nil {
			_, err = member.Write(data)
		}
		if err != nil {
			return nil, f.fault(file, err)
		}
	}
	err := archive.Close()
	return packed.Bytes(), err
}

// read refuses a file that takes what is already spent past the limit.
func (f *folder) read(name string, limit, spent int64) ([]byte, error) {
	file, err := f.root.OpenFile(name, readFlags, 0)
	if err != nil {
		return nil, unreadable{f.fault(name, err)}
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, unreadable{f.fault(name, err)}
	case spent+info.Size() > limit:
		return nil, f.fault(name, fmt.Errorf("it passes the limit of %d MiB", limit>>20))
	case isOpenForWriting(file):
		return nil, f.fault(name, errChanging)
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, unreadable{f.fault(name, err)}
	}
	return data, nil
}

// table reads the columns that a function learns from, or with none, those that the plain settings name.
func (m *material) table(function string) (*dataset.Table, error) {
	settings := m.settings
	if function != "" {
		settings = settings.of(function)
	}
	choice, err := learn.Columns(function, settings)
	if err != nil {
		return nil, err
	}
	return dataset.Read(m.file, m.data, choice)
}

func produce(ctx context.Context, m *material, function string) (made product, err error) {
	if function == TensorFlow {
		made.model, err = savedmodel.LoadZip(bytes.NewReader(m.data), int64(len(m.data)))
	} else {
		var table *dataset.Table
		if table, err = m.table(function); err != nil {
			return product{}, err
		}
		made.model, err = learn.Train(ctx, function, table, m.settings.of(function))
	}
	if err != nil {
		return product{}, fmt.Errorf("%s: %w", m.file, err)
	}
	made.description = made.model.Describe()
	return made, nil
}
