package engine_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/types"
)

func TestATransactionReadsItsOwnWrites(t *testing.T) {
	c, random := newFormatCase(t), rand.New(rand.NewPCG(1, 2))
	other := &kafkaCase{T: t, ctx: c.ctx, session: c.engine.NewSession(engine.SessionOptions{})}
	defer other.session.Close()
	c.run(`CREATE TABLE stock (id INT PRIMARY KEY, n INT)`)
	c.run(`CREATE STREAM moves (n INT)`)
	stock, moves := map[int]int{}, 0
	check := func(c *kafkaCase, stock map[int]int, moves int) {
		t.Helper()
		var want []string
		for id, n := range stock {
			want = append(want, fmt.Sprintf("%d|%d", id, n))
		}
		slices.Sort(want)
		c.expect(`SELECT id, n FROM stock`, want...)
		c.expect(`SELECT count(*) FROM stock`, fmt.Sprint(len(stock)))
		c.expect(`SELECT count(*), count(DISTINCT ROWOFFSET) FROM moves`, fmt.Sprintf("%d|%[1]d", moves))
	}
	for range 4 {
		committed, committedMoves := maps.Clone(stock), moves
		c.run(`BEGIN`)
		for step := range 8 {
			from := random.IntN(3000)
			to := from + random.IntN(1<<random.IntN(12))
			where := fmt.Sprintf(" WHERE id BETWEEN %d AND %d", from, to)
			kind, values := random.IntN(4), ""
			for id := from; id <= to; id++ {
				switch _, present := stock[id]; {
				case kind == 0:
					delete(stock, id)
				case kind > 1:
					stock[id], values = step, fmt.Sprintf("%s, (%d, %d)", values, id, step)
				case present:
					stock[id]++
				}
			}
			switch kind {
			case 0:
				c.run(`DELETE FROM stock` + where)
			case 1:
				c.run(`UPDATE stock SET n = n + 1` + where)
			default:
				c.run(`INSERT INTO stock VALUES` + values[1:])
			}
			c.run(`INSERT INTO moves VALUES (1), (2)`)
			moves += 2
			check(c.kafkaCase, stock, moves)
		}
		check(other, committed, committedMoves)
		c.run(`COMMIT`)
		check(other, stock, moves)
	}

	// A second UPDATE does not excuse the first from a write that came between them.
	c.run(`INSERT INTO stock VALUES (-1, 0)`)
	c.run(`BEGIN`)
	c.run(`UPDATE stock SET n = n + 1 WHERE id = -1`)
	other.run(`INSERT INTO stock VALUES (-1, 100)`)
	c.run(`UPDATE stock SET n = n + 1 WHERE id = -1`)
	c.refuses(`COMMIT`, "has changed since")

	c.run(`CREATE STREAM wide (text VARCHAR)`)
	c.run(`BEGIN`)
	c.run(`INSERT INTO wide VALUES (repeat('x', 600000))`)
	c.refuses(`SELECT count(*) FROM wide`, "COMMIT first")
}

func TestAPreparedLookUpSeesItsTransaction(t *testing.T) {
	c := newFormatCase(t)
	c.run(`CREATE TABLE stock (id INT PRIMARY KEY, n INT)`)
	c.run(`INSERT INTO stock VALUES (1, 10)`)
	source, _, err := sql.Next(`SELECT n FROM stock WHERE id = $1`, 0)
	c.must(err)
	statement, err := c.session.Parse(source)
	c.must(err)
	for _, step := range []struct {
		before string
		want   int64
	}{{`FLUSH`, 10}, {`FLUSH`, 10}, {`BEGIN`, 10}, {`INSERT INTO stock VALUES (2, 20)`, 10}, {`INSERT INTO stock VALUES (1, 11)`, 11}, {`ROLLBACK`, 10}} {
		c.run(step.before)
		result, err := c.session.Execute(c.ctx, statement, []types.Value{types.IntValue(types.Int, 1)})
		c.must(err)
		var got []int64
		for b, err := result.Next(c.ctx); err == nil; b, err = result.Next(c.ctx) {
			for _, row := range b.Sel {
				got = append(got, b.Cols[0].Ints[row])
			}
		}
		if result.Close(); !slices.Equal(got, []int64{step.want}) {
			t.Fatalf("after %s got %d, want %d", step.before, got, step.want)
		}
	}
}
