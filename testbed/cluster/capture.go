package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"path"
	"strings"
	"time"

	"fogstorm/docker"
	"fogstorm/docker/debian"
	"fogstorm/docker/storm"
	"fogstorm/planner/model"
	"fogstorm/testbed/jar"
	"fogstorm/testbed/run"
	"fogstorm/testbed/topology"
)

// What a job's main may use before it submits.
const (
	captureTime   = time.Minute
	captureMemory = model.GiB
)

// Capture runs a job's main in a container with no network, and remembers what
// it submits for [jar.Job.Submission]. If the job is at fault, the error is a *jar.Failure.
func Capture(ctx context.Context, progress run.Progress, job jar.Job) error {
	if err := job.Check(); err != nil {
		return err
	}
	return withEngine(ctx, progress, func(engine *docker.Engine) error {
		image, err := engine.Image(ctx, job.Storm.OrDefault()) // One JVM is not worth building the class archives for.
		if err != nil {
			return err
		}
		progress.Step("Running " + job.Main + " to see what it submits")
		return capture(ctx, engine, image, job)
	})
}

func capture(ctx context.Context, engine *docker.Engine, image docker.Image, job jar.Job) error {
	jars, files, err := topology.PlaceJars(job.Jars)
	if err != nil {
		return err
	}
	task := docker.Task{
		Image: image.Tag, Command: storm.Capture(image.Home, jars, job.Main, job.Args, captureTime),
		Env: []string{storm.Locale}, Dir: storm.Work + "/job", Files: files, Result: storm.Captured,
		Memory: int64(captureMemory), Time: captureTime + 30*time.Second, // The JVM keeps to the limit itself, and says more.
	}
	task.Archive, err = engine.Packages(ctx, job.Packages)
	if errors.As(err, new(*debian.Unknown)) {
		return &jar.Failure{Text: err.Error()}
	} else if err != nil {
		return err
	}
	given, folders := job.Given.Place(task.Dir)
	maps.Copy(files, given)
	task.Folders = folders
	for name, file := range job.Files {
		if !path.IsAbs(name) {
			name = path.Join(task.Dir, name)
		}
		files[path.Clean(name)] = file
	}
	for name, value := range job.Env {
		task.Env = append(task.Env, name+"="+value)
	}
	out, err := engine.Run(ctx, task)
	if err != nil {
		return err
	}
	var captured struct {
		Submission   *jar.Submission
		Cause, Trace string
	}
	if json.Unmarshal(out.Result, &captured) != nil {
		captured.Submission, captured.Cause = nil, "its JVM ended before it submitted a topology ("+out.End+")"
	}
	if captured.Submission != nil {
		return job.Remember(captured.Submission)
	}
	text := job.Main + ": " + captured.Cause + jar.RemedyIn(captured.Trace+"\n"+string(out.Log))
	if captured.Trace != "" {
		text += "\n" + docker.Tail([]byte(captured.Trace), 40)
	}
	if strings.TrimSpace(string(out.Log)) != "" {
		text += "\nIts output ends:\n" + docker.Tail(out.Log, docker.TailLines)
	}
	return &jar.Failure{Text: text}
}
