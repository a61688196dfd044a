package rowmap

import (
	"net/netip"
	"reflect"
	"testing"
	"time"
)

func TestEmbeddedTextHidesNoField(t *testing.T) {
	type wrapper struct{ netip.Addr }
	type visit struct {
		netip.Addr
		Hits int
	}
	type event struct {
		time.Time
		Hits int
	}
	for of, want := range map[reflect.Type]string{
		reflect.TypeFor[wrapper](): "VARCHAR",
		reflect.TypeFor[visit]():   "STRUCT<addr VARCHAR, hits BIGINT>",
		reflect.TypeFor[event]():   "STRUCT<time TIMESTAMP, hits BIGINT>",
	} {
		if got, err := TypeOf(of); err != nil || got.String() != want {
			t.Errorf("%s is %s, %v; want %s", of, got, err, want)
		}
	}
}
