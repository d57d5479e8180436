package scenario

import (
	"encoding/json"

	"fogstorm/planner"
	"fogstorm/planner/model"
)

// Schema returns a JSON Schema of scenario files, for editors. It has every key
// and its kind of value; how they must fit together is left to Parse.
func Schema() []byte {
	text, _ := json.MarshalIndent(scenarioShape(), "", "  ") // a shape holds nothing that JSON lacks
	return append(text, '\n')
}

// scenarioShape needs a line for each key that the parser takes. A test holds the two together.
func scenarioShape() shape {
	placement := choice(NamedPlacements()...).or(textShape)
	s := object(shapes{
		"name": textShape.about("The scenario's name in reports. Default: the file's."),
		"import": object(shapes{
			"fogify":     textShape.about("A Fogify file, whose labels become devices. Relative to this file."),
			"skip":       several(textShape).about("Labels to leave out, such as a database."),
			"cpu_freq":   textShape.about("CPU_FREQ of the Fogify installation, in MHz."),
			"jar":        several(textShape).about("The job's jar, or several in the order of the class path. Relative to this file."),
			"main":       textShape.about("The class that submits the topology, as for storm jar."),
			"args":       several(textShape).about("The arguments of main."),
			"conf":       mapOf(shape{}).about("Storm settings that override the job's own."),
			"flux":       textShape.about("A Flux file. Without a jar, its operators are stand-ins."),
			"properties": textShape.about("A properties file, for ${NAME} in the Flux file."),
			"env":        mapOf(textShape).about("Variables for main, and for ${ENV-NAME} in the Flux file."),
			"includes":   mapOf(textShape).about("Where the files are that the Flux file includes, as NAME: FILE. Default: near the Flux file."),
			"digests":    several(textShape).about("Written by a run, so that a repeat notices a changed file."),
			"submission": textShape.about("Written by a run: what the job's main submitted."),
		}).about("Takes the fleet or the job from existing files. Entries of devices and operators amend those of the same name."),
		"devices":   listOf(deviceShape()).about("The fleet."),
		"network":   networkShape().about("The links. Its own delay, jitter and so on hold wherever no link says otherwise."),
		"services":  servicesShape(),
		privateKey:  privateShape(),
		"operators": listOf(operatorShape()).about("The job: sources, which have at, and operators, which have inputs."),
		"acking":    flagShape.about("Storm's ackers track every reading, as in most real jobs. Default: false, and for an imported job what its settings say."),
		"quality": object(shapes{
			"checks":  several(choice(model.CheckNames...)).about("What is checked, where the spout runs."),
			"work":    work.about("CPU time to check a reading."),
			"beta":    beta.about("The weight of quality against latency."),
			"share":   share.about("Fixes the share of readings that is checked, for every placement."),
			"ranges":  rangesShape.about("For the range check: FIELD: [LOW, HIGH], with null for no limit."),
			"max_age": maxAge.about("For the timeliness check: how old a reading may be."),
			"sensor":  textShape.about("For outliers and imputation: the field that tells sensors apart."),
		}).needs("checks").about("Checks on the readings. Left out: none."),
		"events": listOf(eventShape()).about("What changes during each trial. Each entry has after and one action."),
		"planner": object(shapes{
			"alpha":     linkDelay.about("The cost model's charge for each link in use. Default: a tenth of the mean cost."),
			"threshold": threshold.about("The use of CPU or memory at which a device counts as crowded."),
		}).about("The other parameters of the paper's planners."),
		"require": object(flowLimitShapes(), shapes{
			"quality":  share.about("The least share of readings that must be checked."),
			"recovery": recoveryLimit.about("The longest that it may take to recover from each event."),
		}).about("What validate holds a placement to."),
		"run": object(shapes{
			"placements": several(placement).about("What to compare: named placements, on:DEVICE, or paths of plan files."),
			"repeats":    count(maxRepeats).about("Trials of each placement."),
			"duration":   trialDuration.about("How long each trial measures."),
			"seed":       textShape.about("A whole number that fixes the readings and the order of supervisors."),
			"stock":      flagShape.about("Run Storm with its stock settings and fresh JVMs, and only what an export adds."),
			"failover":   flagShape.about("Plans get standby instances, and move a silent device's shares. Default: on if an event stops a device or cuts a link."),
		}).about("What emulate measures."),
	})
	s.Dialect, s.Title = "http://json-schema.org/draft-07/schema#", "fogstorm scenario"
	return s.about("A fleet of devices, a Storm job, and the placements to compare.")
}

var (
	bandwidthShape = linkBandwidth.shape().or(choice(unlimited))
	rangesShape    = mapOf(listOf(shape{Type: []string{"number", "string", "null"}}))
)

func flowLimitShapes() shapes {
	return shapes{
		"p50":   latencyLimit.about("The longest median latency."),
		"p95":   latencyLimit.about("The longest 95th percentile of latency."),
		"p99":   latencyLimit.about("The longest 99th percentile of latency."),
		"p99.9": latencyLimit.about("The longest 99.9th percentile of latency."),
		"lost":  lostLimit.about("The largest share of readings that may be lost."),
	}
}

func deviceShape() shape {
	return object(shapes{
		"name":     textShape.about("The device's name or, with count, the group's."),
		"count":    count(maxDevices).about("Alike devices, named NAME-1, NAME-2 and so on."),
		"cpu":      deviceCPU.about("The cap in cores."),
		"memory":   deviceMemory.about("The cap on memory."),
		"speed":    deviceSpeed.about("One of its cores against one of this host's."),
		"site":     textShape.about("Its name or row number in network.matrix. Default: its name, then its group's."),
		"uplink":   bandwidthShape.about("The bandwidth that all it sends must share."),
		"downlink": bandwidthShape.about("The bandwidth that all it receives must share."),
	}).needs("name")
}

func networkShape() shape {
	measured := shapes{
		"file":   textShape.about("The file of measurements, relative to this one."),
		"values": choice("rtt", "one-way").about("What the figures are, unless the file says. A round trip counts half each way."),
		"unit":   choice("s", "ms", "us", "ns").or(textShape).about("The figures' unit, unless the file says."),
		"column": textShape.about("The column of the delays, by name or by number from 1."),
	}
	every := shapes{"every": traceGap.about("The time between samples.")}
	recorded := object(measured, every, shapes{"time": textShape.about("The column of the times, by name or by number from 1.")}).needs("file")
	written := object(every, shapes{
		"delays": several(textShape).about("The one-way delays themselves, like [10ms, 25ms]."),
		"at":     several(textShape).about("When each delay starts to hold, from 0s."),
		"period": traceGap.about("With at: when the trace starts again."),
	}).needs("delays")
	link := linkShapes()
	link["trace"] = textShape.or(recorded, written).about("Delays to replay: a file, or the samples themselves.")
	return object(link, shapes{
		"matrix": object(measured, shapes{"from": textShape.about("The site at which ping ran, or that a list of destinations is from.")}).
			needs("file").about("Delays from measurements, matched to each device's site."),
		"links": listOf(object(link, endShapes())).about("Later entries override earlier ones, field by field."),
	})
}

func linkShapes() shapes {
	return shapes{
		"delay":     linkDelay.about("One way."),
		"rtt":       linkRTT.about("There and back, in place of delay."),
		"jitter":    linkDelay.about("How much the delay varies."),
		"loss":      linkLoss.about("The share of packets that is dropped."),
		"bandwidth": bandwidthShape.about("For each ordered pair, in bits a second."),
		"blocked":   flagShape.about("The pair cannot talk, and plans avoid it."),
	}
}

func endShapes() shapes {
	return shapes{
		"between": listOf(several(textShape)).about("Two ends, for both directions. Each is a device, a group or a list of them."),
		"from":    several(textShape).about("With to, for one direction."),
		"to":      several(textShape).about("With from, for one direction."),
	}
}

func eventShape() shape {
	devices := several(textShape)
	cores := func(cpu shape) shape {
		return object(shapes{"device": devices.about("A device, a group or a list of them."), "cpu": cpu}).needs("device", "cpu")
	}
	return object(shapes{
		"after":         eventTime.about("From the start of measuring."),
		linkAction:      object(linkShapes(), endShapes()).about("Changes links. Fields that are not given keep their value."),
		partitionAction: several(devices).about("Cuts these devices off from all others, or each of several lists."),
		healAction:      flagShape.about("Undoes every cut and partition that events made."),
		capAction:       cores(deviceCPU.about("The new cap, in its own cores.")).about("Changes a device's CPU."),
		loadAction:      cores(otherWork.about("Its own cores that the work takes; 0 ends it.")).about("Runs other work on a device."),
		stopAction:      devices.about("Stops these devices or groups."),
		startAction:     devices.about("Starts stopped devices or groups again."),
		rateAction: object(shapes{
			"source": textShape.about("The source's name."),
			"rate":   eventRate.about("Readings over all of its devices."),
		}).needs("source", "rate").about("Changes a source's rate."),
	}).needs("after")
}

func operatorShape() shape {
	return object(sourceShapes(), shapes{
		"name":        textShape.about("The operator's name."),
		"inputs":      several(textShape).about("The operators whose tuples it gets."),
		"work":        work.about("CPU time a tuple, really spent."),
		"wait":        work.about("Time blocked a tuple, as on a database."),
		"memory":      operatorMemory.about("Memory that is really held, in proportion to a device's share."),
		"parallelism": count(maxParallelism).about("Instances under Storm's own schedulers, and of an imported operator under a plan too."),
		"selectivity": selectivity.about("Tuples out for each tuple in."),
		"takes":       mapOf(takenByImport.shape()).about("INPUT: the tuples that it gets for each that the input emits. Default: 1."),
		"replace":     flagShape.about("Swaps a jar's spout for sensors, or its bolt for a stand-in."),
		"types":       mapOf(choice(javaTypes...)).about("With replace: the Java type of each field that it emits. json is the whole reading."),
		"since":       textShape.about("For a jar's spout: the field with the Unix time in ms from which latency counts."),
		"key_shares":  mapOf(share.shape()).about("For a jar's keyed bolt: each key's share of its tuples. Written by profile."),
		"anchors":     anchorCount.about("For an imported operator: the tuple trees that each tuple it emits is in. 0 if it gives no message ids or anchors. Written by profile."),
		"only":        several(textShape).about("The devices or groups that may run it."),
		"forbid":      several(textShape).about("The devices or groups that may not run it."),
		"deliver":     textShape.about("The device to which a sink sends its results."),
		"require":     object(flowLimitShapes()).about("A sink's own limits, in place of those at the top."),
		"holds":       flagShape.about("For an imported bolt: whether it holds tuples back, as in a window or until a tick. Default: judged from its class and settings."),
		"kind":        choice(kindsWhere(func(kind) bool { return true })...).about("What it computes. Left out: a stand-in that only spends its work."),
		"key":         several(textShape).about("The fields that partition it: one key always reaches one instance."),
		"single":      flagShape.about("It has one instance or, if it is imported, stays on one device. false says that more instances change no result."),
		"standby":     flagShape.about("For an operator that is not split: an idle second instance is harmless, so failover and adaptive may keep one."),
		"window":      windowTuples.shape().or(windowTime.shape()).about("A number of tuples, or a time."),
		"fields":      several(textShape).about("The fields that it works on."),
		"split":       flagShape.about("For parse: a tuple for each field."),
		"where":       rangesShape.about("For filter: FIELD: [LOW, HIGH], with null for no limit."),
		"blank":       flagShape.about("For filter: a value out of range becomes missing, and its tuple passes."),
	}).needs("name")
}

func sourceShapes() shapes {
	return shapes{
		"at":    several(textShape).or(mapOf(share.shape())).about("Where a source's sensors are: devices or groups, evenly or as NAME: SHARE."),
		"rate":  readingRate.about("Readings over all of the source's devices."),
		"batch": count(10_000).about("Readings sent together."),
		"size":  tupleSize.about("Bytes a reading (at least 64B), or of each tuple that an operator emits."),
		"keys":  count(maxKeys).about("Distinct synthetic sensors."),
		"trust": trust.about("The source's weight in the quality score."),
		"place": choice(planner.Uniform, planner.InverseCost).about("Lets the planner spread the source over the devices of at."),
		"values": mapOf(object(shapes{
			"mean":   valueMean.shape().about("Of a measurement."),
			"spread": valueSpread.shape().about("Its standard deviation."),
			"labels": count(1_000_000_000).about("Distinct labels, in place of mean and spread."),
		})).about("The fields of synthetic readings."),
		"arrivals": choice("steady", string(model.PoissonArrivals)).or(object(shapes{
			"burst": feedTime.about("How long a burst lasts."),
			"every": feedTime.about("From the start of one burst to the next."),
		}).needs("burst", "every")).about("How the readings are spaced."),
		"faults": object(shapes{
			"missing": faultShare.about("Readings that lack a value."),
			"stuck":   faultShare.about("Readings that repeat the one before."),
			"spiking": faultShare.about("Readings with a value far out."),
			"late":    faultShare.about("Readings that are old when they are sent."),
			"late_by": feedTime.about("How old a late reading is."),
		}).about("Seeded faults, for the checks to find."),
		"trace": textShape.or(object(shapes{
			"file":        textShape.about("The recorded readings, relative to this file."),
			"columns":     several(textShape).or(mapOf(textShape)).about("By name or by number from 1, or as NAME: COLUMN. Default: all."),
			"missing":     several(textShape.or(shape{Type: []string{"null"}})).about("Further markers for a missing value."),
			"key":         textShape.about("The column that tells sensors apart."),
			"time":        several(textShape).about("The columns of a row's time, to replay at the recorded pace in place of rate."),
			"speedup":     replaySpeedup.about("With time: how many times faster than recorded."),
			"time_unit":   textShape.about("Of a time that is a number, such as ms or 5s."),
			"dates":       choice("day-first", "month-first").about("How to read 01/02/2026."),
			"text":        several(textShape).about("Columns that are text, though they look like numbers."),
			"header":      textShape.about("The line that names the columns, or none."),
			"separator":   choice("comma", "semicolon", "tab", "bar", "spaces").about("Between cells, if the file leaves it unclear."),
			"decimal":     choice("point", "comma").about("The decimal mark, if the file leaves it unclear."),
			"fingerprint": textShape.about("Written by a run, so that a repeat notices a changed file."),
		}).needs("file")).about("A recorded file to replay, in place of synthetic readings."),
	}
}
