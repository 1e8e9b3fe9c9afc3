package agent

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"safeswap/internal/agent/confedit"
	"safeswap/internal/sys/route"
)

// jsonHooks are entries under "hooks" in a JSON file of the agent's directory. Its other fields name events.
type jsonHooks struct {
	file string
	// before comes before a tool call. One of after follows it, and each of those begins with "Post" or "After".
	before string
	after  []string
	// prompt begins a prompt, and any of stop ends it.
	prompt string
	stop   []string
}

// subscription is an event that we want to hear of. The matcher picks the tools, and is empty if the event is no tool's.
type subscription struct{ event, matcher string }

func (h jsonHooks) subscriptions(a Agent) []subscription {
	matcher := func(tools ...[]string) string { return "^(" + strings.Join(slices.Concat(tools...), "|") + ")$" }
	shell := []string{a.shellTool}
	all := []subscription{{h.before, matcher(a.fileTools, a.webTools, shell, a.otherTools)}}
	for _, event := range h.after {
		all = append(all, subscription{event, matcher(a.fileTools, shell, a.otherTools)})
	}
	for _, event := range append([]string{h.prompt}, h.stop...) {
		all = append(all, subscription{event: event})
	}
	return all
}

// group returns the entry of an event's list that calls the command.
func (sub subscription) group(command string) string {
	hooks := fmt.Sprintf(`"hooks":[{"type":"command","command":%s}]`, jsonString(command))
	if sub.matcher == "" {
		return "{" + hooks + "}"
	}
	return `{"matcher":` + jsonString(sub.matcher) + "," + hooks + "}"
}

func (h jsonHooks) alone(a Agent) string {
	var events []string
	for _, sub := range h.subscriptions(a) {
		events = append(events, jsonString(sub.event)+":["+sub.group(a.hookCommand())+"]")
	}
	return `{"hooks":{` + strings.Join(events, ",") + "}}\n"
}

func (h jsonHooks) read(s site) (*confedit.JSON, error) {
	document, err := s.files.document(filepath.Join(s.dir, h.file))
	if err != nil {
		return nil, err
	}
	return document.(*confedit.JSON), nil
}

func (h jsonHooks) install(s site, remove bool) error {
	hooks, err := h.read(s)
	if err != nil {
		return err
	}
	for _, sub := range h.subscriptions(s.Agent) {
		if err := s.placeHook(hooks, sub, remove); err != nil {
			return unusable(filepath.Join(s.dir, h.file), err)
		}
	}
	return nil
}

func (h jsonHooks) isInstalled(s site) bool {
	hooks, err := h.read(s)
	callsUs := func(group string) bool { return strings.Contains(group, jsonString(s.hookCommand())) }
	return err == nil && slices.ContainsFunc(hooks.Elements("hooks", h.before), callsUs)
}

// placeHook leaves exactly one hook of ours for the event, or none. The user's may share its group.
// An earlier one is brought up to date where it stands, because an agent may know the user's hooks by their places in the list.
func (a Agent) placeHook(hooks *confedit.JSON, sub subscription, remove bool) (err error) {
	wanted := !remove
	// Going backwards, a removal leaves the indexes that are still to come as they are.
	for group := len(hooks.Elements("hooks", sub.event)) - 1; group >= 0; group-- {
		matcherKey := []string{"hooks", sub.event, strconv.Itoa(group), "matcher"}
		matcher, _ := hooks.Get(matcherKey...)
		list := []string{"hooks", sub.event, strconv.Itoa(group), "hooks"}
		for at := len(hooks.Elements(list...)) - 1; at >= 0; at-- {
			commandKey := append(slices.Clone(list), strconv.Itoa(at), "command")
			command, _ := hooks.Get(commandKey...)
			isAlone := len(hooks.Elements(list...)) == 1
			switch {
			case !a.isOurHook(command):
			case wanted && matcher == sub.matcher:
				wanted = false
				err = errors.Join(err, hooks.Set(a.hookCommand(), commandKey...))
			case wanted && isAlone:
				wanted = false
				err = errors.Join(err, hooks.Set(a.hookCommand(), commandKey...), hooks.Set(sub.matcher, matcherKey...))
			case isAlone:
				err = errors.Join(err, hooks.Remove(group, "hooks", sub.event))
			default:
				err = errors.Join(err, hooks.Remove(at, list...))
			}
		}
	}
	if err != nil || !wanted {
		return err
	}
	return hooks.Append(sub.group(a.hookCommand()), "hooks", sub.event)
}

// isOurHook reports whether a --setup wrote the command, perhaps when the binary was elsewhere.
func (a Agent) isOurHook(command string) bool {
	program, isHook := strings.CutSuffix(command, a.hookArguments())
	return isHook && (program == route.Quote(route.Self()) || strings.Contains(program, "safe-swap"))
}

func (a Agent) hookCommand() string { return route.Quote(a.binary()) + a.hookArguments() }

func (a Agent) hookArguments() string { return " --hook " + a.Name }
