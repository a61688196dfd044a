package stream_test

import (
	"context"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chronos-sql/chronos/stream"
)

func ExampleQuery() {
	ctx := context.Background()
	e, err := stream.Open(stream.Config{})
	must(err)
	defer e.Close()
	must(e.Exec(ctx, `CREATE STREAM sales (shop VARCHAR, cents BIGINT);
		INSERT INTO sales VALUES ('a', 5), ('b', $1), ('a', 2)`, 40))

	type Total struct {
		Shop  string
		Cents int64 `chronos:"total"`
	}
	for total, err := range stream.Query[Total](ctx, e, "SELECT shop, sum(cents) AS total FROM sales GROUP BY shop ORDER BY shop") {
		must(err)
		fmt.Println(total.Shop, total.Cents)
	}
	// A push query goes on until the loop is left.
	for cents, err := range stream.Query[int](ctx, e, "SELECT cents FROM sales WHERE shop = $1 EMIT CHANGES", "b") {
		must(err)
		if fmt.Println(cents); cents == 40 {
			break
		}
	}
	// Output:
	// a 7
	// b 40
	// 40
}

func ExampleStream_ToStream() {
	ctx := context.Background()
	e, err := stream.Open(stream.Config{})
	must(err)
	defer e.Close()
	p := stream.NewPipeline("import")
	stream.FromSlice(p, []Sale{{"a", 1, second(1)}, {"a", 2, second(2)}, {"a", 4, second(61)}}).Timestamps(saleTime, 0).ToStream("sales")
	must(e.Run(ctx, p))

	type Minute struct {
		WindowStart time.Time
		Cents       int64
	}
	for m, err := range stream.Query[Minute](ctx, e, `CREATE TABLE minutes AS
		SELECT shop, window_start, sum(cents) AS cents FROM sales WINDOW TUMBLING (SIZE 1 MINUTE) GROUP BY shop EMIT FINAL;
		FLUSH;
		SELECT * FROM minutes ORDER BY window_start`) {
		must(err)
		fmt.Println(m.WindowStart.Format(time.TimeOnly), m.Cents)
	}
	// Output:
	// 10:00:00 3
	// 10:01:00 4
}

func ExampleFunction() {
	type Weighted struct{ Value, Weight float64 }
	e, err := stream.Open(stream.Config{Functions: []stream.Function{
		stream.Scalar("shout", func(s string) (string, error) { return strings.ToUpper(s) + "!", nil }),
		stream.Aggregator("weighted_avg",
			func(sum, row Weighted) Weighted {
				return Weighted{sum.Value + row.Value*row.Weight, sum.Weight + row.Weight}
			},
			func(a, b Weighted) Weighted { return Weighted{a.Value + b.Value, a.Weight + b.Weight} },
			func(sum Weighted) float64 { return sum.Value / sum.Weight }),
	}})
	must(err)
	defer e.Close()
	for line, err := range stream.Query[string](context.Background(), e, `CREATE STREAM marks (name VARCHAR, mark INTEGER, credits INTEGER);
		INSERT INTO marks VALUES ('ada', 90, 3), ('ada', 50, 1);
		SELECT shout(name) || ' ' || weighted_avg(mark, credits)::INTEGER FROM marks GROUP BY name`) {
		must(err)
		fmt.Println(line)
	}
	// Output: ADA! 80
}

func ExampleEngine_Serve() {
	ctx := context.Background()
	e, err := stream.Open(stream.Config{})
	must(err)
	defer e.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	go func() { must(e.Serve(ctx, listener, stream.Access{Password: "open-sesame"})) }()

	_, err = pgx.Connect(ctx, "postgres://chronos:guess@"+listener.Addr().String())
	fmt.Println("refused:", err != nil)
	client, err := pgx.Connect(ctx, "postgres://chronos:open-sesame@"+listener.Addr().String())
	must(err)
	defer client.Close(ctx)
	var user string
	must(client.QueryRow(ctx, "SELECT current_user").Scan(&user))
	fmt.Println(user)
	// Output:
	// refused: true
	// chronos
}
