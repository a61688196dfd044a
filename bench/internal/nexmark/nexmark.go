// Package nexmark generates the events of the Nexmark benchmark's auction site as JSON: people who join, auctions
// that they open, and bids. Each record is seeded by its number, and the functions share no state that changes.
//
// Events come in order, 10,000 a second, in rounds of one person, three auctions and 46 bids. Half of the bids are for
// one hot auction, and three in four bids and auctions are from one hot person. The hot ones change every hundred.
// Padding brings the values of a person to about 200 bytes, of an auction to 500, and of a bid to 100 without its channel and URL.
package nexmark

import (
	"math"
	"math/rand/v2"
	"strconv"
	"time"
)

// How many events of each kind a round has.
const (
	People   = 1
	Auctions = 3
	Bids     = 46
	Round    = People + Auctions + Bids
)

// The fields of each kind of record, as SQL columns.
const (
	PersonColumns  = "id BIGINT, name VARCHAR, email VARCHAR, card VARCHAR, city VARCHAR, state VARCHAR, ts TIMESTAMP, padding VARCHAR"
	AuctionColumns = "id BIGINT, item VARCHAR, description VARCHAR, opening BIGINT, reserve BIGINT, ts TIMESTAMP, expires TIMESTAMP, seller BIGINT, category BIGINT, padding VARCHAR"
	BidColumns     = "auction BIGINT, bidder BIGINT, price BIGINT, channel VARCHAR, url VARCHAR, ts TIMESTAMP, padding VARCHAR"
)

const (
	perMillisecond = 10
	firstID        = 1000
	firstCategory  = 10
	categories     = 5
	// Those who act are among the latest activePeople, and bids are for the latest openAuctions.
	activePeople = 1000
	openAuctions = 100
	// hotSpell is how many people or auctions appear before another becomes the hot one.
	hotSpell      = 100
	otherChannels = 10_000
)

var (
	start       = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	givenNames  = []string{"Amara", "Bruno", "Chen", "Dagny", "Emil", "Farah", "Goran", "Hana", "Ines", "Jomo", "Kavya"}
	familyNames = []string{"Okafor", "Lindqvist", "Tanaka", "Moreau", "Novak", "Haddad", "Silva", "Byrne", "Rao"}
	places      = []struct{ city, state string }{{"Tucson", "AZ"}, {"Fresno", "CA"}, {"Nampa", "ID"}, {"Eugene", "OR"}, {"Tacoma", "WA"}, {"Casper", "WY"}}
	hotChannels = []string{"Search", "Social", "Mail", "Store"}

	// letters is where random text is cut from, which is much quicker than drawing each letter.
	letters = func() []byte {
		text, r := make([]byte, 1<<16), rand.New(rand.NewPCG(1, 1))
		for i := range text {
			text[i] = byte('a' + r.IntN(26))
		}
		return text
	}()
)

// AppendPerson writes the person who has a number, counting from 0.
func AppendPerson(dst []byte, number int) []byte {
	e := begin(dst, number*Round)
	place := places[e.below(len(places))]
	e.raw(`{"id":`).integer(firstID + number)
	e.raw(`,"name":"`).oneOf(givenNames).raw(" ").oneOf(familyNames)
	e.raw(`","email":"`).word(3, 8).raw("@").word(3, 6).raw(".example")
	e.raw(`","card":"`).integer(1000 + e.below(9000))
	for range 3 {
		e.raw(" ").integer(1000 + e.below(9000))
	}
	e.raw(`","city":"`).raw(place.city).raw(`","state":"`).raw(place.state)
	e.raw(`","ts":`).time(0)
	return e.padded(130)
}

// AppendAuction writes the auction that has a number, counting from 0.
func AppendAuction(dst []byte, number int) []byte {
	// On average an auction lasts until openAuctions more have opened.
	const meanMillis = openAuctions * Round / Auctions / perMillisecond
	round := number / Auctions
	e := begin(dst, round*Round+People+number%Auctions)
	opening := e.price()
	e.raw(`{"id":`).integer(firstID + number)
	e.raw(`,"item":"`).word(3, 20).raw(`","description":"`).word(3, 100)
	e.raw(`","opening":`).integer(opening).raw(`,"reserve":`).integer(opening + e.price())
	e.raw(`,"ts":`).time(0).raw(`,"expires":`).time(1 + e.below(2*meanMillis))
	e.raw(`,"seller":`).integer(e.recentID(round, activePeople, 3))
	e.raw(`,"category":`).integer(firstCategory + e.below(categories))
	return e.padded(390)
}

// AppendBid writes the bid that has a number, counting from 0.
func AppendBid(dst []byte, number int) []byte {
	round := number / Bids
	e := begin(dst, round*Round+People+Auctions+number%Bids)
	e.raw(`{"auction":`).integer(e.recentID((round+1)*Auctions-1, openAuctions, 2))
	e.raw(`,"bidder":`).integer(e.recentID(round, activePeople, 3))
	e.raw(`,"price":`).integer(e.price()).raw(`,"channel":"`)
	channel, hot := e.below(otherChannels), e.below(2) == 0
	if hot {
		e.oneOf(hotChannels)
	} else {
		e.raw("partner-").integer(channel)
	}
	e.raw(`","url":"https://auctions.example`)
	for range 3 {
		e.raw("/").word(3, 5)
	}
	e.raw("/lot.html?view=1")
	if !hot && channel%10 != 0 {
		e.raw("&channel_id=").integer(channel)
	}
	e.raw(`","ts":`).time(0)
	return e.padded(68)
}

// An event is a record that is being written, and its source of chance.
type event struct {
	text   []byte
	number int // Among events of all kinds.
	random rand.PCG
}

func begin(dst []byte, number int) *event {
	return &event{dst, number, *rand.NewPCG(uint64(number), uint64(number))}
}

func (e *event) below(n int) int { return int(e.random.Uint64() % uint64(n)) }

// recentID picks the hot one so many times in four, and otherwise any of the few that end with the latest.
func (e *event) recentID(latest, few, hotInFour int) int {
	if e.below(4) < hotInFour {
		return firstID + latest - latest%hotSpell
	}
	return firstID + latest - e.below(min(few, latest+1))
}

// price is in cents, from a dollar to a million with each power of ten as likely. Its last digit tells apart the
// events of one millisecond, so that a ranking by price and time has one right answer.
func (e *event) price() int {
	const steps = 1 << 30
	cents := int(100 * math.Exp(6*math.Ln10*float64(e.below(steps))/steps))
	return cents - cents%perMillisecond + e.number%perMillisecond
}

func (e *event) raw(text string) *event {
	e.text = append(e.text, text...)
	return e
}

func (e *event) oneOf(choices []string) *event { return e.raw(choices[e.below(len(choices))]) }

func (e *event) integer(n int) *event {
	e.text = strconv.AppendInt(e.text, int64(n), 10)
	return e
}

func (e *event) word(shortest, longest int) *event {
	from := e.below(len(letters) - longest)
	e.text = append(e.text, letters[from:from+shortest+e.below(longest-shortest+1)]...)
	return e
}

// time writes the instant that many milliseconds after the event.
func (e *event) time(millisLater int) *event {
	at := start.Add(time.Duration(e.number/perMillisecond+millisLater) * time.Millisecond)
	e.text = at.AppendFormat(e.text, `"2006-01-02T15:04:05.000Z"`)
	return e
}

// padded ends the record with text that is within a fifth of a length.
func (e *event) padded(length int) []byte {
	return e.raw(`,"padding":"`).word(length-length/5, length+length/5).raw(`"}`).text
}
