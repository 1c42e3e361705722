package integration

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"go.yaml.in/yaml/v3"

	"github.com/pulsar-filter/pulsar-filter/integration/harness"
)

// No container engine is needed: these tests follow the files in docker/ by hand.

const keyPrefix = "PULSAR_PREFIX_" // Pulsar's image makes a setting of each such variable

func (s *scene) readCheckout(name string) string {
	s.Helper()
	content, err := os.ReadFile(filepath.Join(cluster.Root, name))
	s.check(err)
	return string(content)
}

// instructions maps each keyword of a Dockerfile to what follows it, each time.
func (s *scene) instructions(name string) map[string][]string {
	all := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(s.readCheckout(name), "\\\n", "")) {
		keyword, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		all[keyword] = append(all[keyword], strings.ReplaceAll(rest, "${TARGETARCH}", runtime.GOARCH))
	}
	return all
}

// source finds the one file in a folder that an ADD or a COPY takes, and returns it with its destination.
func (s *scene) source(folder, instruction string) (file, destination string) {
	s.Helper()
	words := strings.Fields(instruction)
	files, err := filepath.Glob(filepath.Join(folder, words[len(words)-2]))
	if s.check(err); len(files) != 1 {
		s.Fatalf("%q takes %v", instruction, files)
	}
	return files[0], words[len(words)-1]
}

func (s *scene) checkBrokerKey(key string) {
	s.Helper()
	var pulsars map[string]string
	s.check(cluster.Admin.Call(s.ctx, http.MethodGet, "/brokers/configuration/runtime", nil, &pulsars))
	ours := s.readCheckout("hook/src/main/java/io/github/pulsarfilter/hook/model/Settings.java")
	if _, exists := pulsars[key]; !exists && !strings.Contains(ours, `"`+key+`"`) {
		s.Errorf("%s is no setting", key)
	}
}

// checkSidecar runs a container's command line for the broker, with its socket and its port moved.
func checkSidecar(t *testing.T, program string, args []string, brokerEnv props, mountPaths []string, probe string) {
	s := newScene(t)
	for variable := range brokerEnv {
		s.checkBrokerKey(strings.TrimPrefix(variable, keyPrefix))
	}
	address := brokerEnv[keyPrefix+"filterdAddress"]
	if at := slices.Index(args, "--listen"); args[0] != "serve" || at < 0 || args[at+1] != address {
		t.Fatalf("the broker asks at %q, and the daemon runs %v", address, args)
	}
	for _, mounted := range mountPaths {
		if path.Dir(strings.TrimPrefix(address, "unix://")) != mounted {
			t.Errorf("%s is not in the shared folder %s", address, mounted)
		}
	}
	metrics, err := harness.FreeAddress()
	s.check(err)
	flags := slices.Clone(args[1:])
	flags[slices.Index(flags, address)] = cluster.DaemonAddress()
	if at := slices.Index(flags, "--metrics-address"); at >= 0 {
		flags[at+1] = metrics
	}
	s.Cleanup(func() { awaitFiltering(t) })
	s.useDaemon(harness.DaemonOptions{Command: []string{program}, Flags: flags})
	s.publish(us, eu)
	s.expect(s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEUAlwaysAsked)}), 1)
	if probe != "" {
		s.checkPage("http://" + metrics + probe)
	}
}

// checkPage gives the page, which must be served.
func (s *scene) checkPage(url string) string {
	s.Helper()
	response, err := http.Get(url)
	s.check(err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if s.check(err); response.StatusCode != http.StatusOK {
		s.Errorf("%s gave %s", url, response.Status)
	}
	return string(page)
}

// The image replaces that of a running cluster, whose brokers may have ledgers in tiered storage.
func TestTheBrokersImageHasTheOffloaders(t *testing.T) {
	dockerfile, err := os.ReadFile("../docker/broker.Dockerfile")
	if err != nil {
		t.Fatal(err)
	}
	// Pulsar 5 has no pulsar-all, and its one image has them.
	if !regexp.MustCompile(`(?m)^ARG PULSAR_IMAGE=apachepulsar/(pulsar-all:[34]|pulsar:[5-9])\.\S+\nFROM \$\{PULSAR_IMAGE}$`).Match(dockerfile) {
		t.Errorf("the base image has no offloaders:\n%s", dockerfile)
	}
}

// Given any values, helm upgrade resets all others. Given no version, it also moves to the newest chart.
func TestEachHelmUpgradeKeepsTheRestOfTheRelease(t *testing.T) {
	found := 0
	for _, pattern := range []string{"../*.md", "../docs/*.md", "../docker/*"} {
		files, _ := filepath.Glob(pattern) // the pattern is sound
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			for _, line := range regexp.MustCompile(`(?m)^[#$ ]*helm upgrade (?:.*\\\n)*.*`).FindAllString(string(text), -1) {
				if found++; !strings.Contains(line, " --reuse-values") || !strings.Contains(line, " --version ") {
					t.Errorf("%s: %s", file, line)
				}
			}
		}
	}
	if found == 0 {
		t.Error("no helm upgrade is documented")
	}
}

func TestTheReleaseInTheBrokersImage(t *testing.T) {
	newScene(t)
	released, s := releaseOf(t), newScene(t)
	image, pulsarHome := s.instructions("docker/broker.Dockerfile"), shell{T: t, folder: t.TempDir()}
	_, filters := s.source(released, image["COPY"][0])
	s.check(os.Mkdir(filepath.Join(pulsarHome.folder, "conf"), 0o700))
	pulsarHome.run("sh", "-ec", image["RUN"][0])
	for _, conf := range []string{"conf/broker.conf", "conf/standalone.conf"} {
		settings := props{}
		for line := range strings.FieldsSeq(pulsarHome.run("cat", conf)) {
			key, value, _ := strings.Cut(line, "=")
			settings[key] = value
			s.checkBrokerKey(key)
		}
		descriptor := s.readCheckout("hook/src/main/nar/META-INF/services/entry_filter.yml")
		if settings["entryFiltersDirectory"] != path.Clean(filters) || !strings.Contains(descriptor, "name: "+settings["entryFilterNames"]+"\n") {
			t.Errorf("%s would not load the plugin from %s: %v", conf, filters, settings)
		}
	}
}

func TestTheReleaseAsASidecar(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the image holds a program for Linux")
	}
	newScene(t)
	released, s := releaseOf(t), newScene(t)
	image, unpacked := s.instructions("docker/daemon.Dockerfile"), shell{T: t, folder: t.TempDir()}
	archive, _ := s.source(released, image["ADD"][0])
	unpacked.run("tar", "-xzf", archive)
	program, installed := s.source(unpacked.folder, image["COPY"][0])
	_, socketFolder, _ := strings.Cut(image["COPY"][1], image["WORKDIR"][0]+" ")
	var entryPoint, command []string
	s.check(errors.Join(json.Unmarshal([]byte(image["ENTRYPOINT"][0]), &entryPoint), json.Unmarshal([]byte(image["CMD"][0]), &command)))
	if !slices.Equal(entryPoint, []string{installed}) || !regexp.MustCompile(`^[1-9]\d*:`).MatchString(image["USER"][0]) {
		t.Errorf("the image runs %v as %v", entryPoint, image["USER"])
	}

	var compose struct {
		Services map[string]struct {
			Build            struct{ Context, Dockerfile string }
			Command, Volumes []string
			Environment      props
		}
	}
	s.check(yaml.Unmarshal([]byte(s.readCheckout("docker/compose.yaml")), &compose))
	broker, daemon := compose.Services["broker"], compose.Services["daemon"]
	for name, service := range compose.Services {
		s.readCheckout(path.Join("docker", service.Build.Context, service.Build.Dockerfile))
		if !slices.Equal(service.Volumes, []string{"socket:" + socketFolder}) || path.Join("docker", service.Build.Context) != "dist" {
			t.Errorf("%s is built from %s and mounts %v", name, service.Build.Context, service.Volumes)
		}
	}
	t.Run("image", func(t *testing.T) { checkSidecar(t, program, command, broker.Environment, []string{socketFolder}, "") })
	t.Run("compose", func(t *testing.T) { checkSidecar(t, program, daemon.Command, broker.Environment, nil, "/metrics") })

	type mounts []struct {
		MountPath string `yaml:"mountPath"`
	}
	var values struct {
		Broker struct {
			Env      props  `yaml:"configData"`
			Mounts   mounts `yaml:"extraVolumeMounts"`
			Sidecars []struct {
				Args   []string
				Mounts mounts `yaml:"volumeMounts"`
				Probe  struct {
					Get struct{ Path string } `yaml:"httpGet"`
				} `yaml:"livenessProbe"`
			} `yaml:"initContainers"`
		}
	}
	s.check(yaml.Unmarshal([]byte(s.readCheckout("docker/helm-values.yaml")), &values))
	t.Run("helm", func(t *testing.T) {
		sidecar := values.Broker.Sidecars[0]
		shared := []string{sidecar.Mounts[0].MountPath, values.Broker.Mounts[0].MountPath}
		checkSidecar(t, program, sidecar.Args, values.Broker.Env, shared, sidecar.Probe.Get.Path)
	})
}
