package model

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"
)

// A SavedModel has a handful of files, two levels deep.
const (
	maxFilesOfModel = 1000
	maxDepth        = 8
)

// sighting is one state of a model's files. The zero value is a model that is not there.
type sighting struct {
	folder, path string // the common folder or a tenant's, and the file or SavedModel within it
	stamp        string // differs after any change to them
	fault        string // why it cannot be told what is there
}

func (s sighting) file() string { return path.Join(s.folder, s.path) }

type finding struct {
	sighting
	files          []string // all that make the model, within the folder
	modified       time.Time
	hasCoarseTimes bool
}

// directory is one look at the model directory. It is opened afresh for each, since it may itself be replaced.
type directory struct {
	path    string
	folders map[string]*folder
}

// folder is the common folder or a tenant's. No name or link leads out of it.
type folder struct {
	name     string
	root     *os.Root // nil if it is not there, or on an error
	err      error
	listings map[string]map[string]bool
}

func newDirectory(path string) *directory { return &directory{path, map[string]*folder{}} }

func (d *directory) close() {
	for _, f := range d.folders {
		if f.root != nil {
			f.root.Close()
		}
	}
}

func (d *directory) folder(name string) *folder {
	if f := d.folders[name]; f != nil {
		return f
	}
	f := &folder{name: name, listings: map[string]map[string]bool{}}
	d.folders[name] = f
	var err error
	if name == commonFolder {
		if f.root, err = os.OpenRoot(d.path); err != nil {
			f.err = fmt.Errorf("the model directory cannot be opened: %w", causeOf(err))
		}
		return f
	}
	common := d.folder(commonFolder)
	if info, err := common.lookUp(name); info == nil || !info.IsDir() {
		f.err = err
	} else if f.root, err = common.root.OpenRoot(name); err != nil {
		f.err = common.fault(name, err)
	}
	return f
}

// find looks in the tenant's folder, and then in the common one.
func (d *directory) find(tenant, name string) finding {
	if hasFolder(tenant) {
		if found := d.folder(path.Join(tenantsFolder, tenant)).find(pathsOf(name)...); found.sighting != (sighting{}) {
			return found
		}
	}
	return d.folder(commonFolder).find(pathsOf(name)...)
}

// find gives the first of the paths that is there.
func (f *folder) find(paths ...string) finding {
	for _, file := range paths {
		info, err := f.lookUp(file)
		if info == nil && err == nil {
			continue
		}
		found := finding{sighting: sighting{folder: f.name, path: file}}
		if err == nil {
			err = f.stamp(&found, file, info, 0)
		}
		if err == nil && isTrainingData(file) {
			if info, err = f.lookUp(settingsPathOf(file)); info != nil {
				err = f.stamp(&found, settingsPathOf(file), info, 0)
			}
		}
		if err != nil {
			return finding{sighting: sighting{fault: err.Error()}}
		}
		return found
	}
	return finding{}
}

// stamp adds a file, or all those in a SavedModel's folder.
func (f *folder) stamp(found *finding, file string, info fs.FileInfo, depth int) error {
	switch {
	case depth > maxDepth || len(found.files) == maxFilesOfModel:
		return f.fault(found.path, errors.New("the folder holds too much to be a SavedModel"))
	case info.Mode().IsRegular():
		inode, changed := identityOf(info)
		found.files = append(found.files, file)
		found.stamp += fmt.Sprintln(file, info.Size(), info.ModTime().UnixNano(), inode, changed.UnixNano())
		found.hasCoarseTimes = found.hasCoarseTimes || changed.Nanosecond() == 0
		if info.ModTime().After(found.modified) {
			found.modified = info.ModTime()
		}
		return nil
	case !info.IsDir() || isTrainingData(found.path) || isZip(found.path):
		return f.fault(file, errors.New("it is not a plain file"))
	}
	names, err := f.list(file)
	for _, name := range names {
		inner := path.Join(file, name)
		if info, err = f.lookUp(inner); info != nil {
			err = f.stamp(found, inner, info, depth+1)
		}
		if err != nil {
			break
		}
	}
	return err
}

// lookUp follows links, and gives nil for what is not there. It goes by listings, so
// that absent names cost nothing, and that case counts on every file system.
func (f *folder) lookUp(file string) (fs.FileInfo, error) {
	if f.root == nil {
		return nil, f.err
	}
	parent := path.Dir(file)
	if _, isListed := f.listings[parent]; !isListed && parent != "." {
		if info, err := f.lookUp(parent); info == nil || !info.IsDir() {
			return nil, err
		}
	}
	if listing, err := f.listing(parent); !listing[path.Base(file)] {
		return nil, err
	}
	info, err := f.root.Stat(file)
	if errors.Is(err, fs.ErrNotExist) {
		if link, err := f.root.Lstat(file); err == nil && link.Mode()&fs.ModeSymlink != 0 { // or another model would stand in
			return nil, f.fault(file, errors.New("the link leads nowhere"))
		}
		return nil, nil
	} else if err != nil {
		return nil, f.fault(file, err)
	}
	return info, nil
}

// list gives a folder's names in order.
func (f *folder) list(dir string) ([]string, error) {
	listing, err := f.listing(dir)
	return slices.Sorted(maps.Keys(listing)), err
}

// listing leaves out what is hidden.
func (f *folder) listing(dir string) (map[string]bool, error) {
	if listing, isListed := f.listings[dir]; isListed || f.root == nil {
		return listing, f.err
	}
	opened, err := f.root.OpenFile(dir, readFlags, 0)
	if err != nil {
		return nil, f.fault(dir, err)
	}
	defer opened.Close()
	names, err := opened.Readdirnames(0)
	if err != nil {
		return nil, f.fault(dir, err)
	}
	listing := map[string]bool{}
	for _, name := range names {
		if !strings.HasPrefix(name, ".") {
			listing[name] = true
		}
	}
	f.listings[dir] = listing
	return listing, nil
}

func (f *folder) fault(file string, err error) error {
	return fmt.Errorf("%s: %w", path.Join(f.name, file), causeOf(err))
}

// causeOf takes the path off an error, since a tenant may be shown it.
func causeOf(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return causeOf(inner.Err)
	}
	if err.Error() == "path escapes from parent" { // os does not export it
		return errors.New("a link must be relative, and stay inside its own model folder")
	}
	return err
}
