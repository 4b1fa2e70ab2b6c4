# `fact` is a regular expression that a right reply holds.
- id: shipping-standard-time
  touches: [instructions, shipping]
  topic: Shipping
  question: How long does standard shipping take?
  fact: "five|5"
- id: shipping-standard-price
  touches: [instructions, shipping]
  topic: Shipping
  question: How much is standard shipping?
  fact: "4|four"
- id: shipping-express-price
  touches: [instructions, shipping]
  topic: Shipping
  question: How much is express shipping?
  fact: "12|twelve"
- id: shipping-courier
  touches: [instructions, shipping]
  topic: Shipping
  question: Who delivers the parcels?
  fact: "Northline"
- id: shipping-warehouse
  touches: [instructions, shipping]
  topic: Shipping
  question: Which city do parcels leave from?
  fact: "Rotterdam"
- id: shipping-excluded-country
  touches: [instructions, shipping]
  topic: Shipping
  question: Which country do you not ship to?
  fact: "Canada"
- id: returns-window
  touches: [instructions, returns]
  topic: Returns
  question: How long do I have to return an item?
  fact: "30|thirty"
- id: returns-proof
  touches: [instructions, returns]
  topic: Returns
  question: What do I need to return an item?
  fact: "receipt"
- id: returns-refund
  touches: [instructions, returns]
  topic: Returns
  question: How are refunds paid?
  fact: "bank"
- id: returns-excluded-item
  touches: [instructions, returns]
  topic: Returns
  question: What cannot be returned?
  fact: "swimwear"
- id: returns-label
  touches: [instructions, returns]
  topic: Returns
  question: Where do I print the return label?
  fact: "Orders"
- id: returns-warranty
  touches: [instructions, returns]
  topic: Returns
  question: How long is the warranty on a bicycle?
  fact: "two|2"
- id: membership-price
  touches: [instructions, membership]
  topic: Membership
  question: How much does membership cost?
  fact: "25"
- id: membership-discount
  touches: [instructions, membership]
  topic: Membership
  question: What discount do members get?
  fact: "10|ten"
- id: membership-age
  touches: [instructions, membership]
  topic: Membership
  question: How old must I be to join?
  fact: "16|sixteen"
- id: membership-birthday
  touches: [instructions, membership]
  topic: Membership
  question: What do members get on their birthday?
  fact: "bottle"
- id: membership-sale
  touches: [instructions, membership]
  topic: Membership
  question: When is the members' sale?
  fact: "October"
- id: membership-cancel
  touches: [instructions, membership]
  topic: Membership
  question: How can I cancel my membership?
  fact: "email"
- id: visits-address
  touches: [instructions, visits]
  topic: Visits
  question: Where is the shop?
  fact: "Harbour"
- id: visits-opening
  touches: [instructions, visits]
  topic: Visits
  question: What time do you open?
  fact: "9|nine"
- id: visits-closing
  touches: [instructions, visits]
  topic: Visits
  question: What time do you close?
  fact: "6|six"
- id: visits-closed-day
  touches: [instructions, visits]
  topic: Visits
  question: Which day are you closed?
  fact: "Sundays?"
- id: visits-parking
  touches: [instructions, visits]
  topic: Visits
  question: Where can I park?
  fact: "library"
- id: visits-workshop
  touches: [instructions, visits]
  topic: Visits
  question: Where is the repair workshop?
  fact: "basement"
