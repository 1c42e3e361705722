package dataset

import (
	"fmt"
	"slices"
	"strings"
)

// Choice picks the columns to read, so that what the others hold does not matter. Without features it picks all.
// The table has the features in this order, and then the label.
type Choice struct {
	Features    []string
	Label       string
	LastIsLabel bool // unless Label names one
}

func (c Choice) names(column string) bool {
	return c.Features == nil || column == c.Label || slices.Contains(c.Features, column)
}

// places finds the chosen columns among a file's names, of which an empty one is no column.
// A name that differs only in case is given the settings' spelling.
func (c Choice) places(names []string) (places []int, err error) {
	chosen := c.Features
	for _, name := range append(slices.Clone(chosen), c.Label) {
		for place := range names {
			if chosen != nil && strings.EqualFold(names[place], name) && !slices.Contains(names, name) && !c.names(names[place]) {
				names[place] = name
			}
		}
	}
	named := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" })
	label := c.Label
	if label == "" && c.LastIsLabel {
		label = named[len(named)-1]
	}
	switch {
	case chosen == nil:
		chosen = named
	case slices.Contains(chosen, label):
		return nil, fmt.Errorf("features names %.40q, which is the label; leave it out, or set label to another column", label)
	case label != "":
		chosen = append(slices.Clone(chosen), label)
	}
	const twice = -1
	placeOf := map[string]int{}
	for place, name := range names {
		if _, isRepeated := placeOf[name]; isRepeated {
			place = twice
		}
		placeOf[name] = place
	}
	for _, name := range chosen {
		place, isThere := placeOf[name]
		if !isThere {
			return nil, fmt.Errorf("the settings name the column %.40q, but there are only %.300q", name, strings.Join(named, ", "))
		} else if place == twice {
			return nil, columnFault{fmt.Errorf("there are two columns named %.40q", name)}
		} else if err := checkText(name); err != nil {
			return nil, err
		}
		places = append(places, place)
	}
	return places, nil
}

// columnFault is one that a choice of other columns avoids.
type columnFault struct{ error }
