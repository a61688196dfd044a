const assert = require('node:assert')
const pg = require('pg')
const Cursor = require('pg-cursor')
const QueryStream = require('pg-query-stream')

/** @param {pg.Client} client */
async function follow(client) {
  RECIPE
}

/** @param {pg.Client} client */
async function useCompanions(client) {
  const push = 'SELECT page FROM page_views EMIT CHANGES'
  const cursor = client.query(new Cursor(push))
  assert.equal((await cursor.read(100))[0].page, 'home')
  await cursor.close()
  const pages = []
  for await (const row of client.query(new QueryStream(push, [], { batchSize: 1 }))) {
    if (pages.push(row.page) === 2) break
  }
  assert.deepEqual(pages, ['home', 'live'])
  const values = [true, 7, 1.5, 'é', Buffer.from([0, 255]), new Date(1e12), [1, null], { a: 1 }]
  const text = 'SELECT $1::boolean, $2::int, $3::double, $4, $5::bytea, $6::timestamp, $7::int[], $8::struct<a int>'
  assert.deepEqual((await client.query({ name: 'echo', text, values, rowMode: 'array' })).rows, [values])
}

async function main() {
  const pool = new pg.Pool()
  const client = await pool.connect()
  await client.query('CREATE STREAM page_views (page VARCHAR, n BIGINT)')
  await client.query('INSERT INTO page_views VALUES ($1, $2)', ['home', 1])
  const [{ page, n }] = (await client.query('SELECT page, n FROM page_views')).rows
  console.log('pulled', page, n)
  process.once('SIGINT', () => pool.query('SELECT pg_cancel_backend($1)', [client.processID]))
  await follow(client).catch((error) => console.log(error.message))
  await useCompanions(client)
  console.log('total', (await client.query('SELECT sum(n) AS total FROM page_views')).rows[0].total)
  client.release()
  await pool.end()
}

main()
