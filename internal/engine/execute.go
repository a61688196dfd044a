package engine

import (
	"context"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// Describe returns the types of a statement's parameters, and its columns if it
// returns rows. A parameter whose type is missing or Unknown takes one from its use.
func (s *Session) Describe(statement *Statement, given []types.Type) (params []types.Type, columns []types.Column, err error) {
	values := make([]types.Value, len(given))
	for i, t := range given {
		values[i] = types.NullOf(t)
	}
	if !usesNoCatalog(statement.AST) {
		if err := s.e.sync(context.Background()); err != nil {
			return nil, nil, err
		}
	}
	c := s.newCall(statement, values)
	c.planner.Describing = true
	if err := c.authorize(); err != nil {
		return nil, nil, err
	}
	switch tree := statement.AST.(type) {
	case *ast.Select:
		var q *planner.Query
		if q, err = c.planner.Query(tree); err == nil {
			columns = outputColumns(q)
		}
	case *ast.Declare:
		_, err = c.planner.Query(tree.Query)
	case *ast.CopyTo:
		_, err = c.planner.Query(tree.Query)
	case *ast.InsertValues:
		_, _, err = c.planner.InsertValues(tree)
	case *ast.Update:
		_, _, err = c.planner.Update(tree)
	case *ast.Delete:
		_, _, err = c.planner.Delete(tree)
	case *ast.CreateAs:
		_, _, err = c.planner.CreateAs(tree)
	case *ast.InsertQuery:
		_, _, err = c.planner.InsertQuery(tree)
	case *ast.Explain:
		if columns = planColumns; tree.Statement != nil {
			_, _, err = c.plan(tree.Statement)
		}
	case *ast.Execute:
		columns, err = s.describePrepared(c, tree)
	case *ast.Fetch:
		var named *cursor
		if named, err = s.cursor(tree.Cursor); err == nil {
			columns = named.columns
		}
	default:
		columns = reportColumns(tree)
	}
	return c.planner.ParamTypes(), columns, err
}

// Execute runs a statement. ctx covers this call only, and not the rows of its result.
func (s *Session) Execute(ctx context.Context, statement *Statement, params []types.Value) (*Result, error) {
	if r, err := s.findRow(statement, params); r != nil || err != nil {
		return r, err
	}
	if err := s.enterTransaction(ctx, statement.AST); err != nil {
		return nil, err
	}
	if changesCatalog(statement.AST) {
		turn := s.e.ddl
		if changesAccess(statement.AST) {
			turn = s.e.granting
		}
		if err := turn.acquire(ctx); err != nil {
			return nil, err
		}
		defer turn.release()
		if s.transaction != nil {
			s.transaction.definitions++
		}
	}
	r, err := s.execute(ctx, statement, params)
	if err != nil {
		return nil, err
	}
	if changesCatalog(statement.AST) {
		s.e.config.Log.Info("statement done", "tag", r.command, "user", s.who.login.Name)
	}
	return r, nil
}

func (s *Session) execute(ctx context.Context, statement *Statement, params []types.Value) (*Result, error) {
	if s.e.node == nil || usesNoCatalog(statement.AST) {
		return s.dispatch(ctx, s.newCall(statement, params))
	}
	return s.executeInCluster(ctx, statement, params)
}

func (s *Session) dispatch(ctx context.Context, c *call) (*Result, error) {
	if err := c.authorize(); err != nil {
		return nil, err
	}
	switch tree := c.AST.(type) {
	case *ast.Select:
		return s.selectRows(ctx, c, tree, "SELECT")
	case *ast.CopyTo:
		return s.selectRows(ctx, c, tree.Query, "COPY")
	case *ast.Declare:
		return s.declare(ctx, c, tree)
	case *ast.Fetch:
		return s.fetch(ctx, tree)
	case *ast.Close:
		return s.closeCursor(tree.Cursor)
	case *ast.InsertValues:
		return s.insertValues(ctx, c, tree)
	case *ast.Update:
		return s.rewrite(ctx, c, "UPDATE", batch.Put, func() (*plan.Relation, *planner.Query, error) { return c.planner.Update(tree) })
	case *ast.Delete:
		return s.rewrite(ctx, c, "DELETE", batch.Delete, func() (*plan.Relation, *planner.Query, error) { return c.planner.Delete(tree) })
	case *ast.Flush:
		return done("FLUSH"), s.Flush(ctx)

	case *ast.CreateStream:
		return done("CREATE STREAM"), s.declareRelation(ctx, c, tree.Name, tree.IfNotExists, tree.Replace, func() (*plan.Relation, error) { return c.planner.CreateStream(tree) })
	case *ast.CreateTable:
		return done("CREATE TABLE"), s.declareRelation(ctx, c, tree.Name, tree.IfNotExists, tree.Replace, func() (*plan.Relation, error) { return c.planner.CreateTable(tree) })
	case *ast.CreateView:
		return done("CREATE VIEW"), s.createView(c, tree)
	case *ast.CreateType:
		return done("CREATE TYPE"), s.createType(c, tree)
	case *ast.DropType:
		return done("DROP TYPE"), s.dropType(c, tree)
	case *ast.CreateConnection:
		return done("CREATE CONNECTION"), s.createConnection(ctx, c, tree)
	case *ast.AlterConnection:
		return done("ALTER CONNECTION"), s.alterConnection(ctx, c, tree)
	case *ast.DropConnection:
		return done("DROP CONNECTION"), s.dropConnection(c, tree)
	case *ast.DropView:
		return s.drop(c, dropWord(plan.SavedQuery), tree.Name, tree.IfExists)
	case *ast.CreateAs:
		return s.createAs(ctx, c, tree)
	case *ast.InsertQuery:
		return s.insertQuery(ctx, c, tree)
	case *ast.Drop:
		return s.dropRelation(ctx, c, tree)
	case *ast.ControlQuery:
		return s.control(ctx, c, tree)
	case *ast.AddColumns:
		return done("ALTER %s", kindWord(tree.Table)), s.addColumns(ctx, c, tree)
	case *ast.CancelReplace:
		return done("ALTER QUERY"), s.cancelReplacement(c, tree)
	case *ast.ResetQuery:
		return s.resetQuery(ctx, c, tree)
	case *ast.SkipRecord:
		return s.skipRecord(c, tree)
	case *ast.AcceptDuplicates:
		return s.acceptDuplicates(c, tree)
	case *ast.AdvanceWatermark:
		return s.advanceWatermark(ctx, c, tree)
	case *ast.Backup:
		return s.backUp(ctx, tree)
	case *ast.DropBackupSchedule:
		return s.dropBackupSchedule()

	case *ast.CreateUser:
		return done("CREATE ROLE"), s.createUser(c, tree)
	case *ast.AlterUser:
		return done("ALTER ROLE"), s.alterUser(c, tree)
	case *ast.DropUser:
		return done("DROP ROLE"), s.dropUser(c, tree)
	case *ast.Grant:
		return s.grant(c, tree)
	case *ast.SetRole:
		return s.setRole(c, tree.Name)

	case *ast.Show:
		return s.show(ctx, c, tree)
	case *ast.ShowTopics:
		return s.showTopics(ctx, c, tree)
	case *ast.Print:
		return s.print(ctx, c, tree)
	case *ast.Describe:
		return s.describe(c, tree)
	case *ast.Explain:
		return s.explain(ctx, c, tree)
	case *ast.ShowSetting:
		return s.showSetting(tree.Name)
	case *ast.Define:
		return s.define(tree)
	case *ast.Undefine:
		return s.undefine(tree), nil
	case *ast.Set:
		return s.set(tree)
	case *ast.Reset:
		return s.reset(tree)

	case *ast.Begin:
		return s.begin(tree), nil
	case *ast.Commit:
		return s.commitTransaction(ctx)
	case *ast.Rollback:
		return s.rollBack(tree)
	case *ast.Savepoint:
		return s.savepoint(tree)
	case *ast.Release:
		return s.release(tree)
	case *ast.Deallocate:
		return s.deallocate(tree.Name)
	case *ast.Prepare:
		return done("PREPARE"), s.prepare(c, tree)
	case *ast.Execute:
		return s.executePrepared(ctx, c, tree)
	case *ast.Forget:
		return done("%s", tree.Tag), nil
	case *ast.DiscardAll:
		return done("DISCARD ALL"), s.discardAll()
	default:
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "COPY FROM STDIN needs a client that sends the rows").WithHint(`Use psql's \copy.`)
	}
}
