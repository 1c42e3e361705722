package savedmodel

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
)

const graphFile = "saved_model.pb"

var (
	errKeras = errors.New(`this is a Keras file (.keras or .h5), not a SavedModel: ` +
		`convert it with keras.saving.load_model(file).export(folder)`)
	errZipDirectory = fmt.Errorf("its list of files is larger than the limit of %d MiB", maxZipDirectoryBytes>>20)
)

// An opener opens a file by its path from the model's folder.
type opener func(name string) (io.ReadCloser, error)

// read reads a whole file, under a limit of which some may be used up. It trusts no declared size.
func (open opener) read(name string, limit, used int) ([]byte, error) {
	file, err := open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is missing", name)
	} else if err != nil {
		return nil, fmt.Errorf("open %s: %w", name, err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, int64(limit-used)+1))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	if len(content) > limit-used {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, limit>>20)
	}
	return content, nil
}

func openFolder(folder fs.FS) (opener, error) {
	if _, err := fs.Stat(folder, graphFile); errors.Is(err, fs.ErrNotExist) {
		names, _ := fs.Glob(folder, "*") // only for a hint
		return nil, notSavedModel(names)
	}
	return func(name string) (io.ReadCloser, error) {
		// Opening a named pipe would wait for ever.
		if info, err := fs.Stat(folder, name); err == nil && !info.Mode().IsRegular() {
			return nil, errors.New("not a regular file")
		}
		return folder.Open(name)
	}, nil
}

func openZip(r io.ReaderAt, size int64) (opener, error) {
	var magic [4]byte
	if n, _ := r.ReadAt(magic[:], 0); string(magic[:n]) == "\x89HDF" {
		return nil, errKeras
	}
	if size > maxZipBytes {
		return nil, fmt.Errorf("the zip is larger than the limit of %d MiB", maxZipBytes>>20)
	}
	metered := &meteredReader{r, maxZipDirectoryBytes}
	archive, err := zip.NewReader(metered, size)
	if errors.Is(err, zip.ErrFormat) {
		return nil, errors.New("the file is cut short, or is not a zip")
	} else if err != nil {
		return nil, fmt.Errorf("read the zip: %w", err)
	}
	metered.left = math.MaxInt64

	files := map[string]*zip.File{}
	var roots []string
	for _, file := range archive.File {
		name := path.Clean(strings.ReplaceAll(file.Name, `\`, "/")) // as Windows PowerShell writes them
		if strings.HasPrefix(name, "__MACOSX/") {
			continue
		}
		files[name] = file
		if path.Base(name) == graphFile {
			roots = append(roots, path.Dir(name))
		}
	}
	if len(roots) == 0 {
		return nil, notSavedModel(slices.Collect(maps.Keys(files)))
	} else if len(roots) > 1 {
		return nil, fmt.Errorf("the zip holds more than one model, in %.80q and %.80q", roots[0], roots[1])
	}
	return func(name string) (io.ReadCloser, error) {
		const encrypted = 1
		file := files[path.Join(roots[0], name)]
		if file == nil {
			return nil, fs.ErrNotExist
		} else if file.Flags&encrypted != 0 {
			return nil, errors.New("the zip is encrypted")
		}
		return file.Open()
	}, nil
}

func notSavedModel(names []string) error {
	if slices.ContainsFunc(names, func(name string) bool { return path.Ext(name) == ".keras" || path.Ext(name) == ".h5" }) {
		return errKeras
	}
	return errors.New(graphFile + " is missing: a SavedModel is what model.export(folder) or tf.saved_model.save writes")
}

// A meteredReader bounds the list of files, which archive/zip holds in memory however long it is.
type meteredReader struct {
	from io.ReaderAt
	left int64
}

func (m *meteredReader) ReadAt(p []byte, offset int64) (int, error) {
	if m.left -= int64(len(p)); m.left < 0 {
		return 0, errZipDirectory
	}
	return m.from.ReadAt(p, offset)
}
