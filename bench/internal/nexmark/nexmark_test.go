package nexmark

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestRecordsHaveTheirColumns(t *testing.T) {
	for columns, encode := range map[string]func([]byte, int) []byte{PersonColumns: AppendPerson, AuctionColumns: AppendAuction, BidColumns: AppendBid} {
		var want []string
		for column := range strings.SplitSeq(columns, ",") {
			want = append(want, strings.Fields(column)[0])
		}
		slices.Sort(want)
		for number := range 1000 {
			var fields map[string]json.RawMessage
			record := encode(nil, number)
			if err := json.Unmarshal(record, &fields); err != nil || !slices.Equal(slices.Sorted(maps.Keys(fields)), want) {
				t.Fatalf("%s should have %v: %v", record, want, err)
			}
		}
	}
}

func TestBidsAreSkewedAndNeverTie(t *testing.T) {
	const bids = 1000 * Bids
	type rank struct {
		Price int
		TS    time.Time
	}
	var hotAuction, hotBidder int
	seen := map[rank]bool{}
	for number := range bids {
		var bid struct {
			Auction, Bidder int
			rank
		}
		if err := json.Unmarshal(AppendBid(nil, number), &bid); err != nil {
			t.Fatal(err)
		}
		if rounds := number/Bids + 1; bid.Auction >= firstID+rounds*Auctions || bid.Bidder >= firstID+rounds || seen[bid.rank] {
			t.Fatalf("bid %d comes before its auction or bidder, or ties: %+v", number, bid)
		}
		seen[bid.rank] = true
		if bid.Auction%hotSpell == 0 {
			hotAuction++
		}
		if bid.Bidder%hotSpell == 0 {
			hotBidder++
		}
	}
	if a, b := 100*hotAuction/bids, 100*hotBidder/bids; a < 48 || a > 52 || b < 73 || b > 77 {
		t.Errorf("%d%% of bids are for a hot auction, and %d%% from a hot bidder", a, b)
	}
}
