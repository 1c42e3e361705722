package main

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pulsar-filter/pulsar-filter/internal/model"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

// modelFlags say where a command finds the models that a selector names.
type modelFlags struct{ dir, tenant string }

func (m *modelFlags) addDirectory(command *cobra.Command) {
	command.Flags().StringVar(&m.dir, "models", "", "the `DIR` of the models that selectors name")
	_ = command.MarkFlagDirname("models") // the flag is there
}

// add is for a command that has no topic to take the tenant from.
func (m *modelFlags) add(command *cobra.Command) {
	m.addDirectory(command)
	command.Flags().StringVar(&m.tenant, "tenant", "", "look for models as on a topic of the tenant with this `NAME`")
}

// open gives nil if there is no directory.
func (m *modelFlags) open(log *slog.Logger) (*subscription.Models, error) {
	switch {
	case m.tenant != "" && (m.dir == "" || strings.Contains(m.tenant, "/")):
		return nil, errors.New("--tenant needs --models, and a name with no slash")
	case m.dir == "":
		return nil, nil
	}
	models, err := subscription.OpenModels(m.dir, log)
	if err != nil {
		return nil, fmt.Errorf("--models: %w", err)
	}
	return models, nil
}

// scope opens the models, which must be closed.
func (m *modelFlags) scope(policy subscription.Policy) (scope subscription.Scope, err error) {
	if scope.Policy = policy; m.tenant != "" {
		scope.Topic = "persistent://" + m.tenant + "/default/topic"
	}
	scope.Policy.Models, err = m.open(nil)
	return scope, err
}

// filter is newFilter with the models trained. One that is missing is no error, and leaves messages undecided.
// Call done at the end, also after an error.
func (m *modelFlags) filter(command *cobra.Command, properties map[string]string, name string, policy subscription.Policy) (filter *subscription.Filter, done func(), err error) {
	scope, err := m.scope(policy)
	if err != nil {
		return nil, func() {}, err
	}
	done = scope.Policy.Models.Close
	if filter, err = newFilter(properties, name, scope); err != nil {
		return nil, done, err
	}
	if err = filter.AwaitModels(command.Context()); errors.Is(err, model.ErrMissing) {
		err = nil
	}
	return filter, done, err
}
