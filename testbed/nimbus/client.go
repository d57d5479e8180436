// Package nimbus drives Storm's Nimbus through its Thrift interface. It is not
// a library: only fogstorm/planner keeps its API between releases.
package nimbus

import (
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/apache/thrift/lib/go/thrift"
)

const (
	callTime   = time.Minute
	chunkBytes = 300 << 10 // of a jar in one call, as "storm jar" sends it
)

// The numbers of the fields that we use in calls, with the name of their struct in storm.thrift.
const (
	replyResult                                            = 0       // Any other field of a reply is an exception.
	exceptionMessage                                       = 1       // every exception
	clusterSupervisors, clusterTopologies, clusterNimbuses = 1, 3, 4 // ClusterSummary
	nimbusIsLeader                                         = 4       // NimbusSummary
	summaryName                                            = 2       // TopologySummary
	infoExecutors, infoSchedulerStatus                     = 4, 513  // TopologyInfo
	executorTasks, executorComponent, executorHost         = 1, 2, 3 // ExecutorSummary
	firstTask, lastTask                                    = 1, 2    // ExecutorInfo
	killWaitSeconds                                        = 1       // KillOptions
)

// A Client calls one Nimbus.
type Client struct {
	Dial func() (net.Conn, error)
}

// call returns the method's result, or the exception that it threw as an error.
func (c Client) call(ctx context.Context, method string, args ...value) (value, error) {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	conn, err := c.Dial()
	if err != nil {
		return value{}, fmt.Errorf("nimbus %s: %w", method, err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	protocol := thrift.NewTBinaryProtocolConf(thrift.NewTFramedTransportConf(thrift.NewStreamTransportRW(conn), nil), nil)
	request, reply := record(fields{}), record(nil)
	for i, arg := range args { // Arguments are numbered from 1.
		request.fields[int16(i+1)] = arg
	}
	if _, err := thrift.NewTStandardClient(protocol, protocol).Call(ctx, method, &request, &reply); err != nil {
		return value{}, fmt.Errorf("nimbus %s: %w", method, err)
	}
	for id, exception := range reply.fields {
		if id != replyResult {
			return value{}, fmt.Errorf("nimbus %s: %s", method, exception.fields[exceptionMessage].text)
		}
	}
	return reply.fields[replyResult], nil
}

// A Cluster is what Nimbus knows of its cluster.
type Cluster struct {
	HasLeader   bool
	Supervisors int
	Topologies  int
}

// Cluster describes the cluster.
func (c Client) Cluster(ctx context.Context) (Cluster, error) {
	summary, err := c.call(ctx, "getClusterInfo")
	cluster := Cluster{Supervisors: len(summary.fields[clusterSupervisors].items), Topologies: len(summary.fields[clusterTopologies].items)}
	for _, nimbus := range summary.fields[clusterNimbuses].items {
		cluster.HasLeader = cluster.HasLeader || nimbus.fields[nimbusIsLeader].number != 0
	}
	return cluster, err
}

// Names returns the names of the cluster's topologies.
func (c Client) Names(ctx context.Context) (names []string, err error) {
	summary, err := c.call(ctx, "getClusterInfo")
	for _, topology := range summary.fields[clusterTopologies].items {
		names = append(names, topology.fields[summaryName].text)
	}
	return names, err
}

// Submit starts a topology whose classes the workers already have. Storm insists on a jar, even an empty one. The settings are JSON.
func (c Client) Submit(ctx context.Context, name string, jar []byte, conf string, t Topology) error {
	location, err := c.call(ctx, "beginFileUpload")
	if err != nil {
		return err
	}
	for chunk := range slices.Chunk(jar, chunkBytes) {
		if _, err := c.call(ctx, "uploadChunk", location, text(string(chunk))); err != nil {
			return err
		}
	}
	if _, err := c.call(ctx, "finishFileUpload", location); err != nil {
		return err
	}
	_, err = c.call(ctx, "submitTopology", text(name), location, text(conf), t.value())
	return err
}

// A Task is one instance of a component.
type Task struct {
	Component string
	Host      string
}

// Assignment returns where a topology's tasks run, by their ids, and what the
// scheduler has said about it. There are no tasks until it is scheduled.
func (c Client) Assignment(ctx context.Context, name string) (tasks map[int]Task, status string, err error) {
	info, err := c.call(ctx, "getTopologyInfoByName", text(name))
	tasks = map[int]Task{}
	for _, executor := range info.fields[infoExecutors].items {
		ids := executor.fields[executorTasks].fields
		for id := ids[firstTask].number; id <= ids[lastTask].number; id++ {
			tasks[int(id)] = Task{Component: executor.fields[executorComponent].text, Host: executor.fields[executorHost].text}
		}
	}
	return tasks, info.fields[infoSchedulerStatus].text, err
}

// Kill ends a topology without waiting for its tuples.
func (c Client) Kill(ctx context.Context, name string) error {
	_, err := c.call(ctx, "killTopologyWithOpts", text(name), record(fields{killWaitSeconds: integer(0)}))
	return err
}
