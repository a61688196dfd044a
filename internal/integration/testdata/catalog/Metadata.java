import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.Properties;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeSet;

/** Prints what pgjdbc's metadata says of the server. */
class Metadata {
  public static void main(String[] args) throws SQLException {
    Properties properties = new Properties();
    properties.put("user", System.getenv("PGUSER"));
    properties.put("password", System.getenv("PGPASSWORD"));
    properties.put("options", System.getenv("PGOPTIONS"));
    String url = "jdbc:postgresql://%s:%s/%s".formatted(System.getenv("PGHOST"), System.getenv("PGPORT"), System.getenv("PGDATABASE"));
    try (Connection connection = DriverManager.getConnection(url, properties)) {
      describeServer(connection);
      describeResult(connection);
    }
  }

  static void describeServer(Connection connection) throws SQLException {
    DatabaseMetaData m = connection.getMetaData();
    System.out.printf("%s %s, schema %s, names of %d bytes, keys of %d columns, isolation %d, keywords %s%n",
        m.getDatabaseProductName(), m.getDatabaseProductVersion(), connection.getSchema(), m.getMaxTableNameLength(),
        m.getMaxColumnsInIndex(), m.getDefaultTransactionIsolation(), m.getSQLKeywords());
    print("catalogs", m.getCatalogs(), "TABLE_CAT");
    print("schemas", m.getSchemas(), "TABLE_SCHEM", "TABLE_CATALOG");
    print("tables", m.getTables(null, null, "%", new String[] {"TABLE"}), "TABLE_SCHEM", "TABLE_NAME", "REMARKS");
    print("views", m.getTables("shop", "public", null, new String[] {"VIEW"}), "TABLE_NAME", "TABLE_TYPE");
    print("columns", m.getColumns(null, "public", "%", "%"),
        "TABLE_NAME", "ORDINAL_POSITION", "COLUMN_NAME", "DATA_TYPE", "TYPE_NAME", "COLUMN_SIZE", "DECIMAL_DIGITS", "IS_NULLABLE", "REMARKS");
    print("primary keys", m.getPrimaryKeys(null, null, "Rates"), "COLUMN_NAME", "KEY_SEQ", "PK_NAME");
    print("indexes", m.getIndexInfo(null, "public", "order_stats", false, true), "INDEX_NAME", "NON_UNIQUE", "ORDINAL_POSITION", "COLUMN_NAME", "ASC_OR_DESC");
    print("best row identifier", m.getBestRowIdentifier(null, "public", "Rates", 0, true), "COLUMN_NAME", "TYPE_NAME");
    print("imported keys", m.getImportedKeys(null, null, null), "FK_NAME");
    print("exported keys", m.getExportedKeys(null, "public", "orders"), "FK_NAME");
    print("cross reference", m.getCrossReference(null, null, "Rates", null, null, "orders"), "FK_NAME");
    print("functions", m.getFunctions(null, null, "strpos"), "FUNCTION_SCHEM", "FUNCTION_NAME", "FUNCTION_TYPE");
    print("function columns", m.getFunctionColumns(null, null, "strpos", "%"), "COLUMN_NAME", "TYPE_NAME");
    print("procedures", m.getProcedures(null, null, "%"), "PROCEDURE_NAME");
    print("user-defined types", m.getUDTs(null, null, "%", null), "TYPE_NAME");
    print("table privileges", m.getTablePrivileges(null, "public", "orders"), "GRANTEE", "PRIVILEGE", "IS_GRANTABLE");
    print("column privileges", m.getColumnPrivileges(null, "public", "orders", "id"), "GRANTEE", "PRIVILEGE");
    Set<String> types = new TreeSet<>();
    for (ResultSet rows = m.getTypeInfo(); rows.next(); ) {
      types.add(rows.getString("TYPE_NAME") + "=" + rows.getInt("DATA_TYPE"));
    }
    System.out.println("-- types\n" + types);
  }

  static void describeResult(Connection connection) throws SQLException {
    ResultSet rows = connection.createStatement().executeQuery("SELECT * FROM public.\"orders\"");
    ResultSetMetaData m = rows.getMetaData();
    System.out.println("-- result");
    rows.next();
    for (int i = 1; i <= m.getColumnCount(); i++) {
      Object value = m.getColumnTypeName(i).equals("_text") ? Arrays.asList((String[]) rows.getArray(i).getArray()) : rows.getString(i);
      System.out.printf("%s|%s|%s|%d|%d|%s%n", m.getColumnName(i), m.getColumnTypeName(i), m.getColumnClassName(i), m.getPrecision(i), m.getScale(i), value);
    }
  }

  static void print(String title, ResultSet rows, String... columns) throws SQLException {
    System.out.println("-- " + title);
    while (rows.next()) {
      StringJoiner line = new StringJoiner("|");
      for (String column : columns) {
        line.add(rows.getString(column));
      }
      System.out.println(line);
    }
  }
}
