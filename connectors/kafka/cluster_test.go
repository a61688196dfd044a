package kafka

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestRetiredClusterServesItsUsersAndThenDisconnects(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := NewCluster([]string{"unused.invalid"})
		c.Retire()
		for range 2 {
			client, err := c.admin()
			check(t, err)
			for range 5 {
				time.Sleep(linger / 2)
				if again, _ := c.admin(); again != client || client.Context().Err() != nil {
					t.Fatal("a client was closed while in use")
				}
			}
			if time.Sleep(2 * linger); client.Context().Err() == nil {
				t.Fatal("an unused client is still open")
			}
		}
	})
}
