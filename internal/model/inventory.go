package model

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/model/dataset"
)

// Item is a file of the directory, or a SavedModel's folder.
type Item struct {
	Tenant   string            `json:"tenant"` // empty in the common folder
	Name     string            `json:"name"`   // as a selector gives it
	Kind     string            `json:"kind"`   // ARFF, CSV or SavedModel; empty for what is no model
	Rows     int               `json:"rows,omitempty"`
	Columns  []string          `json:"columns,omitempty"` // or a SavedModel's inputs
	Settings map[string]string `json:"settings,omitempty"`
	Fault    string            `json:"fault,omitempty"`
}

const savedModelKind = "SavedModel"

// List reads everything in a directory, the common folder first, and trains nothing.
func List(ctx context.Context, dir string) ([]Item, error) {
	dir, err := checkDirectory(dir)
	if err != nil {
		return nil, err
	}
	d := newDirectory(dir)
	defer d.close()
	common := d.folder(commonFolder)
	if _, err := common.list("."); err != nil {
		return nil, err
	}
	items := (&inventory{ctx: ctx, dir: dir, folder: common}).walk(".")
	var tenants []string
	if info, _ := common.lookUp(tenantsFolder); info != nil { // the walk has reported a fault
		if tenants, err = common.list(tenantsFolder); err != nil {
			items = append(items, Item{Name: tenantsFolder, Fault: err.Error()})
		}
	}
	for _, tenant := range tenants {
		f := d.folder(path.Join(tenantsFolder, tenant))
		if f.root == nil && f.err == nil {
			f.err = fmt.Errorf("%s: %s holds only a folder for each tenant", f.name, tenantsFolder)
		}
		items = append(items, (&inventory{ctx, dir, tenant, f}).walk(".")...)
	}
	return items, ctx.Err()
}

// inventory lists one folder.
type inventory struct {
	ctx         context.Context
	dir, tenant string
	folder      *folder
}

func (v *inventory) walk(dir string) (items []Item) {
	names, err := v.folder.list(dir)
	if err == nil && strings.Count(dir, "/") >= maxDepth {
		err = v.folder.fault(dir, errors.New("folders are nested too deeply"))
	}
	if err != nil {
		return []Item{{Tenant: v.tenant, Name: dir, Fault: err.Error()}}
	}
	hasSettings := map[string]bool{}
	for _, name := range names {
		if isTrainingData(name) {
			hasSettings[settingsPathOf(name)] = true
		}
	}
	for _, name := range names {
		file := path.Join(dir, name)
		item := Item{Tenant: v.tenant, Name: strings.ReplaceAll(file, "/", ".")}
		info, err := v.folder.lookUp(file)
		switch {
		case err != nil:
		case info == nil, hasSettings[name], file == tenantsFolder && v.tenant == "", v.ctx.Err() != nil:
			continue
		case checkName(file) != nil:
			err = checkName(file)
		case info.IsDir() && !v.isSavedModel(file):
			items = append(items, v.walk(file)...)
			continue
		case info.IsDir() || isZip(file) || isTrainingData(file):
			err = v.examine(&item, file)
		case strings.EqualFold(path.Ext(name), settingsEnd):
			err = v.folder.fault(file, fmt.Errorf("it is not read: the settings of NAME.arff or NAME.csv are in NAME%s", settingsEnd))
		}
		if err != nil {
			item.Fault = err.Error()
		}
		items = append(items, item)
	}
	return items
}

func (v *inventory) isSavedModel(dir string) bool {
	names, _ := v.folder.list(dir) // walking it reports a fault
	return slices.Contains(names, "saved_model.pb") || slices.Contains(names, "variables")
}

func (v *inventory) examine(item *Item, file string) error {
	item.Kind = kindOf(file)
	found := v.folder.find(pathsOf(item.Name)...)
	if !slices.Contains(pathsOf(item.Name), file) {
		return v.folder.fault(file, errors.New("no selector can name it: below the top, a path's only dot is its ending's"))
	} else if found.fault == "" && found.path != "" && found.path != file {
		return v.folder.fault(file, fmt.Errorf("it is not read, since %s has the same name", found.path))
	}
	m, err := gatherFound(v.dir, found)
	if err != nil {
		return err
	}
	if item.Kind == savedModelKind {
		made, err := produce(v.ctx, m, TensorFlow)
		for _, feature := range made.description.Features {
			item.Columns = append(item.Columns, feature.Name)
		}
		return err
	}
	table, err := m.table("")
	if err != nil {
		return err
	}
	item.Rows, item.Settings = table.Rows(), m.settings
	for _, column := range table.Columns {
		item.Columns = append(item.Columns, column.Name)
	}
	return nil
}

func kindOf(name string) string {
	if format, isTable := dataset.FormatOf(name); isTable {
		return strings.ToUpper(string(format[1:]))
	}
	return savedModelKind
}

func gatherFound(dir string, found finding) (*material, error) {
	if found.fault != "" {
		return nil, errors.New(found.fault)
	} else if found.path == "" {
		return nil, ErrMissing
	}
	return gather(dir, found.sighting)
}
