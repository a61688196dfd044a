package cluster

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/internal/cluster/assign"
	"github.com/chronos-sql/chronos/internal/cluster/seal"
)

const (
	// sessionTimeout is how long a silent node keeps its shards. It is the least that brokers allow by default.
	sessionTimeout = 6 * time.Second
	heartbeatEvery = 500 * time.Millisecond
)

// application is what a node says as it joins a round of the group.
type application struct {
	Node     string
	Copies   assign.Copies
	Standbys int
}

// assignment is what the round's leader tells a node.
type assignment struct {
	assign.Share
	// Nodes names the members, in order.
	Nodes []string
	// Queries identifies the shards that were shared out: see queriesOf.
	Queries [2]uint64
}

// queriesOf returns how many queries there are and the newest's first shard. Ids only grow, so no two sets of shards have the same.
func queriesOf(snapshot *catalog.Snapshot) (summary [2]uint64) {
	for _, q := range snapshot.Queries() {
		summary = [2]uint64{summary[0] + 1, max(summary[1], q.Spread.FirstShard)}
	}
	return summary
}

// group is the node's membership of the cluster's consumer group. It is the group's balancer too. Shards
// travel in the protocol's user data, and no partition is assigned: nodes go on working through a round.
type group struct {
	n      *Node
	id     string
	client *kgo.Client

	mu sync.Mutex
	// declared lists the shards that were warm when the node last joined a round.
	declared []uint64
	// out is true from a failure until the next assignment.
	out atomic.Bool
}

func joinGroup(n *Node) (g *group, err error) {
	g = &group{n: n, id: n.topic("nodes")}
	g.client, err = n.kafka.NewClient(
		kgo.ConsumerGroup(g.id), kgo.ConsumeTopics(n.topic(catalogTopic)), kgo.Balancers(g), kgo.DisableAutoCommit(),
		kgo.SessionTimeout(sessionTimeout), kgo.HeartbeatInterval(heartbeatEvery), kgo.RebalanceTimeout(2*sessionTimeout),
		kgo.OnPartitionsLost(func(context.Context, *kgo.Client, map[string][]int32) { n.update(func() { n.plan = nil }) }),
		kgo.WithHooks(g),
	)
	return g, err
}

// OnGroupManageError logs why the node is out of the group.
func (g *group) OnGroupManageError(err error) {
	if g.n.ctx.Err() == nil && !g.out.Swap(true) {
		g.n.log.Warn("out of the cluster's consumer group; rejoining", "error", err.Error())
	}
}

func (*group) ProtocolName() string { return "chronos-sticky" }

func (*group) IsCooperative() bool { return true }

func (g *group) JoinGroupMetadata(topics []string, _ map[string][]int32, _ int32) []byte {
	own := application{Node: g.n.name, Copies: g.n.copies(), Standbys: g.n.options.Standbys}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.declared = nil
	for shard, held := range own.Copies {
		if held == assign.Warm {
			g.declared = append(g.declared, shard)
		}
	}
	metadata := kmsg.NewConsumerMemberMetadata()
	metadata.Topics = topics
	metadata.UserData, _ = seal.PackJSON(g.n.key.Box(g.id), own) // It has only strings and numbers.
	return metadata.AppendTo(nil)
}

// hasNews reports whether any of the warm shards was not when the node last joined a round.
func (g *group) hasNews(warm []uint64) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.ContainsFunc(warm, func(shard uint64) bool { return !slices.Contains(g.declared, shard) })
}

func (g *group) ParseSyncAssignment(encoded []byte) (map[string][]int32, error) {
	var assigned kmsg.ConsumerMemberAssignment
	if err := assigned.ReadFrom(encoded); err != nil {
		return nil, err
	}
	plan, err := seal.UnpackJSON[assignment](g.n.key.Box(g.id), assigned.UserData)
	if err == nil {
		g.out.Store(false)
		g.n.update(func() { g.n.plan = plan })
	}
	return map[string][]int32{}, err
}

// round is a leader's answer to each member.
type round []kmsg.SyncGroupRequestGroupAssignment

func (r round) Balance(map[string]int32) kgo.IntoSyncAssignment { return r }

func (r round) IntoSyncAssignment() []kmsg.SyncGroupRequestGroupAssignment { return r }

// MemberBalancer shares the shards among the members that know the secret.
func (g *group) MemberBalancer(members []kmsg.JoinGroupResponseMember) (kgo.GroupMemberBalancer, map[string]struct{}, error) {
	type applicant struct {
		*application
		member string
	}
	box := g.n.key.Box(g.id)
	var applicants []applicant
	for _, m := range members {
		var metadata kmsg.ConsumerMemberMetadata
		if metadata.ReadFrom(m.ProtocolMetadata) != nil {
			continue
		}
		if said, err := seal.UnpackJSON[application](box, metadata.UserData); err == nil {
			applicants = append(applicants, applicant{said, m.MemberID})
		}
	}
	slices.SortFunc(applicants, func(a, b applicant) int { return cmp.Compare(a.Node, b.Node) })
	snapshot := g.n.catalog().Snapshot
	plan, standbys := assignment{Queries: queriesOf(snapshot)}, 0
	var copies []assign.Copies
	for _, a := range applicants {
		plan.Nodes, copies, standbys = append(plan.Nodes, a.Node), append(copies, a.Copies), max(standbys, a.Standbys)
	}
	var answers round
	for i, share := range assign.Balance(shardsOf(snapshot), copies, standbys) {
		plan.Share = share
		sealed, err := seal.PackJSON(box, plan)
		if err != nil {
			return nil, nil, err
		}
		answers = append(answers, kmsg.SyncGroupRequestGroupAssignment{
			MemberID: applicants[i].member, MemberAssignment: (&kmsg.ConsumerMemberAssignment{UserData: sealed}).AppendTo(nil),
		})
	}
	return answers, map[string]struct{}{}, nil
}

func shardsOf(snapshot *catalog.Snapshot) (queries [][]uint64) {
	for _, q := range snapshot.Queries() {
		shards := make([]uint64, q.Spread.Shards)
		for index := range shards {
			shards[index] = q.Spread.Shard(index)
		}
		queries = append(queries, shards)
	}
	return queries
}

// confirm returns once the broker has said that the node is a member of the present round. One that
// has been paused does not know that it is not, and must not fence those who have taken over its shards.
func (g *group) confirm(ctx context.Context) error {
	for failures := 0; !g.isMember(ctx); failures++ {
		if err := sleep(ctx, min(connectors.Backoff(failures), heartbeatEvery)); err != nil {
			return err
		}
	}
	return nil
}

func (g *group) isMember(ctx context.Context) bool {
	request := kmsg.NewPtrHeartbeatRequest()
	request.Group = g.id
	request.MemberID, request.Generation = g.client.GroupMetadata()
	ctx, cancel := context.WithTimeout(ctx, sessionTimeout)
	defer cancel()
	// The group's own connection is taken while it waits for a round to end.
	response, err := request.RequestWith(ctx, g.n.producer)
	return err == nil && (response.ErrorCode == 0 || response.ErrorCode == kerr.RebalanceInProgress.Code)
}
