package savedmodel

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"io/fs"
	"math"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/pulsar-filter/pulsar-filter/internal/model/scoring"
)

const shardFile = "variables/variables.data-00000-of-00001"

func sensorFolder() fstest.MapFS {
	folder := fstest.MapFS{}
	for _, name := range []string{graphFile, indexFile, shardFile} {
		folder[name] = &fstest.MapFile{Data: must(os.ReadFile("testdata/" + sensor + "/" + name))}
	}
	return folder
}

// zipped stores each file once for each pattern, in which %s is its name.
func zipped(folder fstest.MapFS, separator string, patterns ...string) []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, pattern := range patterns {
		for name, file := range folder {
			must(must(w.Create(strings.ReplaceAll(fmt.Sprintf(pattern, name), "/", separator))).Write(file.Data))
		}
	}
	must(0, w.Close())
	return archive.Bytes()
}

func loadBytes(archive []byte) (scoring.Model, error) {
	return LoadZip(bytes.NewReader(archive), int64(len(archive)))
}

func sensorScore(model scoring.Model) float64 {
	return scoreOnce(must(model.Operation("", -1)), 60, 6, 2.5)
}

func TestZipsOfEveryMakeHoldTheFoldersModel(t *testing.T) {
	folder := sensorFolder()
	want := sensorScore(must(Load(os.DirFS("testdata/" + sensor))))
	for name, archive := range map[string][]byte{
		"the sample":     must(os.ReadFile("testdata/" + sensor + ".zip")),
		"at the root":    zipped(folder, "/", "%s"),
		"from a dot":     zipped(folder, "/", "./%s"),
		"in a folder":    zipped(folder, "/", "any name é/%s"),
		"with a version": zipped(folder, "/", "models/m/1/%s"),
		"Windows":        zipped(folder, `\`, "m/%s"),
		"macOS":          zipped(folder, "/", "m/%s", "__MACOSX/m/%s", "m/._%s"),
	} {
		if model, err := loadBytes(archive); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := sensorScore(model); got != want {
			t.Errorf("%s scores %v, and the folder %v", name, got, want)
		}
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	whole := zipped(sensorFolder(), "/", "%s")
	encrypted := bytes.ReplaceAll(whole, []byte("PK\x01\x02\x14\x00\x14\x00\x08"), []byte("PK\x01\x02\x14\x00\x14\x00\x09"))
	crowd := fstest.MapFS{}
	for i := range 20 {
		crowd[fmt.Sprint(i, strings.Repeat("a/", 30_000), "a")] = &fstest.MapFile{}
	}
	for name, c := range map[string]struct {
		archive []byte
		want    string
	}{
		".keras":          {must(os.ReadFile("testdata/keras_file.keras")), "load_model(file).export(folder)"},
		".h5":             {must(os.ReadFile("testdata/keras_file.h5")), "load_model(file).export(folder)"},
		"a zipped .keras": {zipped(fstest.MapFS{"m.keras": {}}, "/", "%s"), "load_model(file).export(folder)"},
		"an empty file":   {nil, "is not a zip"},
		"half a zip":      {whole[:len(whole)/2], "cut short"},
		"no model":        {zipped(fstest.MapFS{"notes.txt": {}}, "/", "%s"), "saved_model.pb is missing"},
		"two models":      {zipped(sensorFolder(), "/", "a/%s", "b/%s"), `more than one model, in "a" and "b"`},
		"a password":      {encrypted, "encrypted"},
		"a long list":     {zipped(crowd, "/", "%s"), "list of files is larger than the limit of 1 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := loadBytes(c.archive)
			wantError(t, err, c.want)
		})
	}
	_, err := LoadZip(bytes.NewReader(whole), maxZipBytes+1)
	wantError(t, err, "larger than the limit of 128 MiB")
	_, err = Load(fstest.MapFS{"m.h5": {}})
	wantError(t, err, "load_model(file).export(folder)")
}

func TestEachFileMustBeThereAndWithinItsLimit(t *testing.T) {
	for name, limit := range map[string]int{graphFile: maxGraphBytes, indexFile: maxIndexBytes, shardFile: maxWeightBytes} {
		folder := sensorFolder()
		folder[name].Data = make([]byte, limit+1)
		_, err := loadBytes(zipped(folder, "/", "%s"))
		wantError(t, err, fmt.Sprintf("%s is larger than the limit of %d MiB", name, limit>>20))

		folder[name] = &fstest.MapFile{Mode: fs.ModeNamedPipe}
		_, err = Load(folder)
		wantError(t, err, name+": not a regular file")

		delete(folder, name)
		_, err = Load(folder)
		wantError(t, err, name+" is missing")
	}
}

// Damage may go unnoticed only in a part that the score does not need. The graph has no checksum.
func TestDamageIsReportedOrHarmless(t *testing.T) {
	want := sensorScore(must(Load(sensorFolder())))
	for _, name := range []string{graphFile, indexFile, shardFile} {
		folder, refused := sensorFolder(), 0
		sound := folder[name].Data
		for at := 0; at < len(sound); at += 1 + len(sound)/1500 {
			damaged := [][]byte{sound[:at]}
			if name != graphFile {
				damaged = append(damaged, bytes.Clone(sound))
				damaged[1][at] ^= 1 << (at % 8)
			}
			for _, folder[name].Data = range damaged {
				if model, err := Load(folder); err != nil {
					wantError(t, err, name)
					refused++
				} else if got := sensorScore(model); got != want {
					t.Fatalf("damage to %s at %d changes the score from %v to %v", name, at, want, got)
				}
			}
		}
		if refused < 300 {
			t.Errorf("only %d kinds of damage to %s are refused", refused, name)
		}
	}
}

// reseal gives the index's first block, which holds all entries, the checksum of what it now holds.
func reseal(index, sound []byte) {
	var footer [4]uint64
	uvarints(sound[len(sound)-footerBytes:], footer[:])
	if end := int(footer[0]) - 4; end+4 <= len(index) {
		binary.LittleEndian.PutUint32(index[end:], checksum(index[:end]))
	}
}

func TestWeightsThatDivergedAreRefused(t *testing.T) {
	folder, d := sensorFolder(), &decoder{}
	index, shard := folder[indexFile].Data, folder[shardFile].Data
	for _, entry := range must(openCheckpoint(must(openFolder(folder)))).entries {
		if dataType(d.one(entry, entryType).bits) != typeFloat32 || d.one(entry, entrySize).bits == 0 {
			continue
		}
		weights, _ := within(shard, d.one(entry, entryOffset).bits, d.one(entry, entrySize).bits)
		before := binary.LittleEndian.AppendUint32(nil, checksum(weights))
		binary.LittleEndian.PutUint32(weights, math.Float32bits(float32(math.NaN())))
		copy(index, bytes.Replace(index, before, binary.LittleEndian.AppendUint32(nil, checksum(weights)), 1))
	}
	reseal(index, index)
	_, err := Load(folder)
	wantError(t, err, "holds NaN")
}
