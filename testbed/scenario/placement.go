package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"fogstorm/planner"
	"fogstorm/planner/model"
)

// onDevice begins the placement that puts everything on one device.
const onDevice = "on:"

// Adaptive is the placement that starts as tuned does, and plans again when conditions change.
const Adaptive = "adaptive"

// NamedPlacements returns the planner's placements and Storm's own.
func NamedPlacements() []string {
	return slices.Concat(planner.Placements(), []string{planner.Tuned, Adaptive, "default", "one-worker", "resource-aware"})
}

// CheckPlacement returns an error unless name is a placement that s can run:
// one of the planner's or of Storm's, on:DEVICE, or the path of a file. A
// relative path is taken from the working directory, as suits a flag.
func (s *Scenario) CheckPlacement(name string) error {
	if err := s.checkPlacement(name, name); err != nil {
		return err
	}
	device, found := strings.CutPrefix(name, onDevice)
	if !found {
		return nil
	}
	if err := planner.Runnable(s.Fleet, s.Job, model.Plan{Shares: s.Job.AllOn(device)}); err != nil {
		return fmt.Errorf("%s: %w; choose a device that the sensors and the receivers can reach", name, err)
	}
	return nil
}

// checkPlacement takes the name as it was typed, and the file that it would be.
func (s *Scenario) checkPlacement(name, path string) error {
	if slices.Contains(NamedPlacements(), name) {
		return nil
	}
	if device, found := strings.CutPrefix(name, onDevice); found {
		if s.Fleet.Index(device) < 0 {
			return fmt.Errorf("placement %s names no single device; %s",
				quote(name), guessOr(device, s.Fleet.Names(), "name one such as "+quote(s.Fleet.Devices[0].Name)))
		}
		return nil
	}
	info, err := os.Stat(path)
	switch {
	case err == nil && !info.IsDir():
		return nil
	case name != "" && err == nil:
		return fmt.Errorf("placement %s is a directory; name a plan file", quote(name))
	case strings.ContainsAny(name, "./"):
		return fmt.Errorf("there is no plan file %q; correct the path, or write one with 'fogstorm plan --json'", path)
	}
	return fmt.Errorf("unknown placement %s; %s", quote(name), guessOr(name, NamedPlacements(),
		"use "+strings.Join(NamedPlacements(), ", ")+", on:DEVICE or the path of a plan file"))
}

// placements reads run.placements, and joins each path to the scenario's folder.
func (p *parser) placements(n *yaml.Node, s *Scenario) (placements []string) {
	for _, item := range p.someItems(n, "placements") {
		if findKey(item, "on") != nil {
			p.fail(item, `a space follows "on:"; write on:DEVICE as one word`)
			continue
		}
		name, ok := p.scalar(item, "a placement")
		device, isDevice := strings.CutPrefix(name, onDevice)
		if !ok || isDevice && p.roster.excuses(device) {
			continue
		}
		if strings.Contains(name, "=exec:") {
			p.fail(item, "a scenario cannot run a program; give %s to --placements", quote(name))
			continue
		}
		if IsScheduler(name) {
			if own, err := ParseScheduler(name, filepath.Dir(p.file)); err != nil {
				p.fail(item, "%v", err)
			} else {
				p.copies(item, "a scheduler's jar", own.Jar, false)
				placements = append(placements, own.String())
			}
			continue
		}
		placement := name
		if !isDevice && !slices.Contains(NamedPlacements(), name) && !filepath.IsAbs(name) {
			path, _ := p.path(item, "a placement")
			placement = absolute(path)
		}
		if isDevice && len(s.Fleet.Devices) == 0 {
			continue // the devices have been faulted
		}
		if err := s.checkPlacement(name, placement); err != nil {
			p.fail(item, "%v", err)
		} else if slices.Contains(placements, placement) {
			p.fail(item, "placement %s is listed twice; keep one, and use repeats to measure it again", quote(name))
		}
		placements = append(placements, placement)
	}
	return placements
}
