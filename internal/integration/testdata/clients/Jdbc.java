import java.math.BigDecimal;
import java.sql.*;
import java.time.*;
import java.util.Objects;
import org.postgresql.PGConnection;
import sun.misc.Signal;

public class Jdbc {
    static final Object lock = new Object();
    static boolean following = true;

    static void follow(Connection connection) throws SQLException {
        RECIPE
    }

    // A cancel that falls between two fetches finds nothing to end.
    static void cancel(Connection connection) {
        try {
            synchronized (lock) {
                while (following) {
                    connection.unwrap(PGConnection.class).cancelQuery();
                    lock.wait(100);
                }
            }
        } catch (SQLException | InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    // The driver turns from text to binary once a statement has run five times.
    static void roundTrip(Connection connection) throws SQLException {
        Object[] values = {true, 7, 1L << 40, 1.5, new BigDecimal("-12.34"), "text", new byte[] {0, -1}, LocalDate.of(2026, 1, 2),
            LocalTime.of(3, 4, 5), OffsetDateTime.of(2026, 1, 2, 3, 4, 5, 6000, ZoneOffset.UTC)};
        for (Object value : values) {
            PreparedStatement echo = connection.prepareStatement("SELECT ?");
            for (int run = 0; run < 7; run++) {
                echo.setObject(1, value);
                ResultSet row = echo.executeQuery();
                row.next();
                Object got = value instanceof byte[] ? row.getBytes(1) : row.getObject(1, value.getClass());
                if (!Objects.deepEquals(got, value)) {
                    throw new AssertionError(value + " came back as " + got);
                }
            }
        }
    }

    static void show(Connection connection, String query) throws SQLException {
        ResultSet row = connection.createStatement().executeQuery(query);
        row.next();
        System.out.println(row.getString(1));
    }

    public static void main(String[] args) throws Exception {
        var env = System.getenv();
        Connection connection = DriverManager.getConnection(
            "jdbc:postgresql://" + env.get("PGHOST") + ":" + env.get("PGPORT") + "/shop", env.get("PGUSER"), env.get("PGPASSWORD"));
        connection.createStatement().execute("CREATE STREAM page_views (page VARCHAR, n BIGINT)");
        PreparedStatement insert = connection.prepareStatement("INSERT INTO page_views VALUES (?, ?)");
        insert.setString(1, "home");
        insert.setShort(2, (short) 1);
        insert.executeUpdate();
        show(connection, "SELECT concat_ws(' ', 'pulled', page, n) FROM page_views");
        Signal.handle(new Signal("INT"), signal -> cancel(connection));
        try {
            follow(connection);
        } catch (SQLException e) {
            synchronized (lock) {
                following = false;
            }
            System.out.println(e.getMessage());
            connection.rollback();
        }
        connection.setAutoCommit(true);
        connection.setTransactionIsolation(connection.getTransactionIsolation());
        roundTrip(connection);
        for (int n = -500; n <= 500; n++) {
            insert.setFloat(2, n);
            insert.addBatch();
        }
        if (insert.executeBatch().length != 1001 || !connection.isValid(30)) {
            throw new AssertionError("the batch was cut short");
        }
        show(connection, "SELECT concat_ws(' ', 'total', sum(n)) FROM page_views HAVING count(*) = 1003");
    }
}
