package scaffold

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

func routeOf(route *settings.Dispatch) string {
	name := listed(route.Name)
	if len(route.Name) > 1 {
		name = "[" + name + "]"
	}
	return fmt.Sprintf("dispatch: {name: %s, arguments: %s}", name, scalar(route.Arguments))
}

var toolName = regexp.MustCompile(`^[A-Za-z][A-Za-z_.-]+$`)

// shapedAsDispatch finds a call that has one name of several words, and one object.
func shapedAsDispatch(step *facts.Step) (route *settings.Dispatch, inner string) {
	var named, held []jsondoc.Value
	for argument := range step.Args().Children() {
		inText, _ := jsondoc.ParseString(argument.Scalar()) // most are no JSON
		if argument.Kind() == jsondoc.Object || inText.Kind() == jsondoc.Object {
			held = append(held, argument)
		} else if toolName.MatchString(argument.Scalar()) && len(names.Words(argument.Scalar())) > 1 {
			named = append(named, argument)
		}
	}
	if len(named) != 1 || len(held) != 1 || step.Tool.Role != profile.Write || named[0].Name() == "" {
		return nil, ""
	}
	return &settings.Dispatch{Name: []string{named[0].Name()}, Arguments: held[0].Name()}, named[0].Scalar()
}

// noteDispatch reads a call as the model made it. It reports whether the tool may yet prove to be a dispatcher.
func (s *Survey) noteDispatch(step *facts.Step) (open bool) {
	if route := step.Route(); route != nil {
		seen := s.note(step)
		seen.dispatches, seen.route = true, route
		return false
	}
	route, inner := shapedAsDispatch(step)
	if route == nil {
		return false
	}
	seen := s.note(step)
	// A table's name is of several words too. Only a tool's reads as a lookup, a verification or a refund.
	if role := s.step(inner, "").Tool.Role; role != profile.Write && seen.route == nil {
		seen.dispatches, seen.route = true, route
	}
	seen.mayRoute = route
	return true
}

// readHeld reads the conversations that waited for the dispatchers to be known.
func (s *Survey) readHeld() error {
	var declared []string
	for _, t := range s.tools {
		if t.route != nil {
			declared = append(declared, fmt.Sprintf("%s: {%s}", scalar(t.name), routeOf(t.route)))
		}
	}
	if err := s.readUnder("tools: {" + strings.Join(declared, ", ") + "}"); err != nil {
		return err
	}
	for i := range s.held {
		s.read(&s.held[i])
	}
	s.held = nil
	return nil
}
