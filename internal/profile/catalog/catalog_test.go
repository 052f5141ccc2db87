package catalog_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/profile/catalog"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// scripted stands in for a model that wrote the same profile for every tool.
type scripted struct{ profile profile.Profile }

func (s *scripted) Profile(turn.ToolSpec, profile.Role) (profile.Profile, bool) {
	return s.profile, true
}

func resolve(t *testing.T, policy, learnt, name, schema string) *profile.Resolved {
	t.Helper()
	file, err := settings.Parse("policy.yaml", []byte(policy))
	require.NoError(t, err)
	var model scripted
	require.NoError(t, yaml.Unmarshal([]byte(learnt), &model.profile))
	spec := turn.ToolSpec{Name: name, Parameters: []byte(schema)}
	return catalog.Resolve(file.Default, &model, profile.Subject{Spec: spec, Inputs: profile.InputsOf(spec.Parameters)})
}

func TestANamespaceIsReadWithItsToolsName(t *testing.T) {
	for role, list := range map[profile.Role]string{
		profile.Refund: `refunds.create refunds.process_request refunds.return_item billing.refund billing.payout credits.issue shop.issue_refund
			gift_cards.create gift_card.create credit_notes.create vouchers.send_to_customer giftCards.createForCustomer points.add wallets.reload
			refunds.send_to_customer create_gift_cards create_credit_notes gift_cards_create credits_grant`,
		profile.Read: `refunds.list refunds.check refunds.get_status refunds.check_eligibility refund.status address.verify orders.get crm.track_parcel
			refunds.status refunds.policy refunds.history refunds.eligibility deliveries.status addresses.verify coupons.verify gift_cards.get_balance`,
		profile.Verify:  `identity.verify identities.verify credentials.verify refunds.verify_identity auth.verify_code`,
		profile.Handoff: `refunds.transfer_to_human support.escalate refunds.transfer_to_billing`,
		profile.Open:    `refunds.create_ticket tickets.create create_tickets cart.add refunds.reply_to_customer vouchers.send_email chat.send_to_customer`,
		profile.Write:   `orders.create cart.checkout refunds.cancel refunds.cancel_order search.purge_cache gift_cards.delete gift_cards_delete credit_cards_create escalate.delete_account`,
	} {
		for name := range strings.FieldsSeq(list) {
			assert.Equal(t, role, resolve(t, "", "{}", name, "").Role, name)
		}
	}
}

func TestTheCheckOfAThingVerifiesNobody(t *testing.T) {
	for name := range strings.FieldsSeq(`coupons.verify_code coupons_verify_code verify_gift_card_pin gift_cards.verify_pin giftCards.checkPin
		mcp__vouchers__verify_code verify_coupon_ownership confirm_delivery_pin check_wifi_password addresses.verify_code verify_customer_coupon
		verify_customer_promo_code verify_coupon_code`) {
		for _, schema := range []string{"", `{"properties":{"amount":{}}}`} {
			assert.Contains(t, []profile.Role{profile.Read, profile.Write}, resolve(t, "", "{}", name, schema).Role, name)
		}
	}
	for name := range strings.FieldsSeq(`verify_code sms.verify_code verify_card_pin verify_account_pin coupons.verify_identity coupons.verify_otp
		gift_cards.verify_customer verify_identity_by_address_code verify_customer_zip_code delivery.authenticate_user`) {
		assert.Equal(t, profile.Verify, resolve(t, "", "{}", name, "").Role, name)
	}
}

func TestAFullNameComesBeforeABareOneAndThatBeforeAPattern(t *testing.T) {
	const policy = `tools: {billing.send: {role: refund}, send: {role: open}, 'billing.*': {role: read}, 'mail.*': {role: read}}`
	for name, role := range map[string]profile.Role{
		"billing.send": profile.Refund, "mail.send": profile.Open, "send": profile.Open, "billing.resend": profile.Read, "post.resend": profile.Write,
	} {
		assert.Equal(t, role, resolve(t, policy, "{}", name, "").Role, name)
	}
}

func TestPlainNamesHaveRolesInAnyStyle(t *testing.T) {
	for role, list := range map[profile.Role]string{
		profile.Refund: `issue_refund issueRefund IssueRefund ISSUE_REFUND issue-refund refund refund_order refundPayment create_refund
			stripe.refunds.create mcp__stripe__create_refund process_partial_refund approve_refund reimburse_customer refund_to_card
			verify_and_refund cancel_and_refund_order get_or_create_refund reverse_charge give_money_back refund_balance request_refund
			cancel_order_with_refund issue_refund_v2 cancel_and_refund_booking find_and_refund_duplicates search_and_reimburse refund_to_payment_link`,
		profile.Read: `get_refund_status getRefundPolicy list_refunds refunds.list refund_status check_refund_eligibility
			verify_refund_eligibility calculate_refund get_returns_and_refunds get_order search_faq verify_address validate_email
			get_user_details get_verification_status find_customer_by_name get_order_by_email think order_status mcp__shop__get_order
			get_return_and_refund_policy get_terms_and_conditions`,
		profile.Verify: `verify_identity verifyCustomer authenticate_user check_identity identity_verification verify_otp verify check_otp
			check_verification_code find_user_id_by_email find_user_id_by_name_zip lookup_customer_by_phone confirm_identity check_pin login`,
		profile.Handoff: `transfer_to_refunds_agent transfer_to_human_agents escalate_to_human escalate_refund handoff_to_billing
			transfer_to_refunds TransferToHuman request_human_agent refunds_agent`,
		profile.Open: `create_ticket update_ticket submit_feedback request_callback final_result reply_to_customer send_verification_code generate_otp begin_verification`,
		profile.Write: `cancel_order return_delivered_order_items deny_refund update_refund_status add_to_wish_list get_and_cancel_order
			send_refund_email confirm_order transfer_funds transfer_to_account check_in unheard_of nonrefundable_upgrade
			login_help cancel_without_refund check_and_reset_password wish_list_delete quote_accept delete_agent`,
	} {
		for name := range strings.FieldsSeq(list) {
			assert.Equal(t, role, resolve(t, "", "{}", name, "").Role, name)
		}
	}
}

func TestEachSettingComesFromTheFirstSourceThatHasIt(t *testing.T) {
	const schema = `{"properties":{"payment_intent":{},"sum":{}}}`
	r := resolve(t, "tools: {pay_back: {role: refund}}", "{role: read, unit: major, amount: sum}", "pay_back", schema)
	assert.Equal(t, profile.Refund, r.Role)
	assert.Equal(t, profile.Minor, r.Unit)
	for key, want := range map[string]profile.Source{"role": profile.Policy, "unit": profile.Pack, "amount": profile.Model, "destination": profile.Convention} {
		assert.Equal(t, want, r.Sources[key], key)
	}

	r = resolve(t, "profiles: off", "{role: read}", "pay_back", schema)
	assert.Equal(t, profile.Write, r.Role, "a tool that no source knows")
	assert.Empty(t, r.Sources["role"])
}

func TestAProfileReadsBackAsItWasWritten(t *testing.T) {
	const written = `role: refund
order: [a, b]
amount: {field: 'lines[kind=x].sum', unit: minor}
destination: none
dispatch: {name: op}
result:
  success: {field: code, equals: ["0"], and: {matches: ^ok}, only: code|msg}
`
	var read profile.Profile
	require.NoError(t, yaml.Unmarshal([]byte(written), &read))
	again, err := yaml.Marshal(read)
	require.NoError(t, err)
	assert.YAMLEq(t, written, string(again))
}

func TestAPackIsShownOnlyForAToolThatItKnows(t *testing.T) {
	r := resolve(t, "", "result: {total: gross}", "get_order", "")
	own := r.Own()
	assert.NotContains(t, slices.Collect(maps.Values(own.Sources)), profile.Pack)
	assert.Equal(t, profile.Model, own.Sources["result.total"])
	assert.Equal(t, "gross", own.Result.Total[0].Path.String())
	assert.Equal(t, profile.Pack, r.Result.Total[0].Source, "the profile in force is unchanged")
	assert.Equal(t, profile.Pack, resolve(t, "", "{}", "get_payment", `{"properties":{"payment_intent":{}}}`).Own().Sources["result.total"])
}

func TestAMentionOfCentsIsNoUnit(t *testing.T) {
	for description, minor := range map[string]bool{
		"The amount in cents": true, "Amount (cents)": true, "In US cents": true, "Cents": true, "In minor units": true,
		"USD, rounded to whole cents": false, "10.50 is ten dollars fifty cents": false, "In euros. Cents go after the point.": false,
	} {
		r := resolve(t, "", "{}", "issue_refund", `{"properties":{"amount":{"description":"`+description+`"}}}`)
		assert.Equal(t, minor, r.Unit == profile.Minor, description)
	}
}
