package client

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/javaprops"
)

// springPrefix marks Starlight's keys among the others of a Spring application.
const springPrefix = "pulsar.jms.configuration."

// ReadConfig reads a Java .properties file, in UTF-8, Latin-1, or UTF-16 with a byte order mark, as
// [ConfigFromProperties] does its map. The last of a repeated key counts. Errors also give the line.
func ReadConfig(file io.Reader) (Config, error) {
	content, err := io.ReadAll(file)
	if err != nil {
		return Config{}, fmt.Errorf("client: read the properties: %w", err)
	}
	entries, err := javaprops.Parse(content)
	if err != nil {
		return Config{}, fmt.Errorf("client: %w", err)
	}
	if len(entries) == 0 { // which would silently mean a broker on localhost
		return Config{}, errors.New("client: the properties file has no key")
	}
	return configOf(entries)
}

// ConfigFromProperties turns Starlight for JMS's configuration into a [Config]. Nested
// settings have dots, as in consumerConfig.deadLetterPolicy.maxRedeliverCount. If any key
// starts with "pulsar.jms.configuration.", as in a Spring application, only those are read.
// Values are trimmed, and ${...} is not expanded. A key that is empty or absent has the default of [Config], not Java's.
//
// Without webServiceUrl, AdminURL is the broker's address if that is HTTP, or http://localhost:8080 for a broker on
// localhost. With jms.useCredentialsFromCreateConnection, set Token to the password that Java gave createConnection.
//
// The error names each key that is unknown, has a bad value, or asks for something that matters and
// that this client cannot give. Keys that only tune Java are accepted. docs/client-configuration.md lists them all.
// It quotes no token, password or address.
func ConfigFromProperties(properties map[string]string) (Config, error) {
	return configOf(entriesOf(properties))
}

func configOf(entries []javaprops.Entry) (Config, error) {
	r := newKeyReader(withoutSpring(entries))
	config := r.config()
	if err := r.finish(); err != nil {
		return Config{}, fmt.Errorf("client: %w", err)
	}
	return config, nil
}

// subscribeOptionsOf reads the settings that follow a destination's question mark.
func subscribeOptionsOf(settings map[string]string) ([]SubscribeOption, error) {
	if len(settings) == 0 {
		return nil, nil
	}
	r := newKeyReader(entriesOf(settings))
	options := r.subscribeOptions()
	r.allowOnly(consumerKeys+"ackTimeoutMillis", "0", noAckTimeout)
	r.refuse("it is for the whole connection: set it in Config", consumerPatternPeriod, consumerPartitionsPeriod, consumerSubscriptionProperties)
	return options, r.finish()
}

func entriesOf(properties map[string]string) (entries []javaprops.Entry) {
	for key, value := range properties {
		entries = append(entries, javaprops.Entry{Key: key, Value: value})
	}
	return entries
}

func withoutSpring(entries []javaprops.Entry) (starlight []javaprops.Entry) {
	for _, entry := range entries {
		var marked bool
		if entry.Key, marked = strings.CutPrefix(entry.Key, springPrefix); marked {
			starlight = append(starlight, entry)
		}
	}
	if starlight == nil {
		return entries
	}
	return starlight
}
