package codec

import (
	"strings"
	"sync"
	"time"
	"unsafe"
)

// These marks, which are stored, are too large to be a zone's offset. One may come before the offset, and namedZone has a name after it.
const (
	localZone = 1 << 20
	namedZone = localZone + 1
)

func instant(key bool) part {
	return part{
		shape: "time.Time",
		encode: func(w *writer, p unsafe.Pointer) {
			t := (*time.Time)(p)
			w.signed(t.Unix(), key)
			if w.signed(int64(t.Nanosecond()), key); !key {
				w.zone(t)
			}
		},
		decode: func(r *reader, p unsafe.Pointer) {
			t := time.Unix(r.signed(key), r.signed(key)).UTC()
			if !key {
				t = r.zone(t)
			}
			*(*time.Time)(p) = t
		},
	}
}

func (w *writer) zone(t *time.Time) {
	switch zone := t.Location(); {
	case zone == time.Local:
		w.signed(localZone, false)
	case zone != time.UTC:
		w.signed(namedZone, false)
		w.text(zone.String(), false)
	}
	_, offset := t.Zone()
	w.signed(int64(offset), false)
}

// zone returns t in its stored zone or, if this machine's has another offset at that time, in a fixed one.
func (r *reader) zone(t time.Time) time.Time {
	offset, name := r.signed(false), ""
	switch offset {
	case localZone:
		t, offset = t.Local(), r.signed(false)
	case namedZone:
		name = r.text(false)
		t, offset = t.In(zoneNamed(name)), r.signed(false)
	}
	if _, has := t.Zone(); int64(has) != offset {
		return t.In(time.FixedZone(strings.Clone(name), int(offset)))
	}
	return t
}

// zones holds a *time.Location by name, since loading one reads a file.
var zones sync.Map

func zoneNamed(name string) *time.Location {
	zone, known := zones.Load(name)
	if !known {
		name = strings.Clone(name)
		loaded, err := time.LoadLocation(name)
		if err != nil {
			loaded = time.FixedZone(name, 0)
		}
		zone, _ = zones.LoadOrStore(name, loaded)
	}
	return zone.(*time.Location)
}
