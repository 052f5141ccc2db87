package facts

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/backstop-gateway/backstop/internal/rules/settings"
)

func TestRolesAreGuessedFromWholeWordsInAnyStyle(t *testing.T) {
	for role, list := range map[settings.Role]string{
		settings.Refund: `issue_refund issueRefund IssueRefund ISSUE_REFUND issue-refund refund refund_order refundPayment create_refund
			stripe.refunds.create mcp__stripe__create_refund process_partial_refund approve_refund reimburse_customer refund_to_card
			verify_and_refund cancel_and_refund_order get_or_create_refund reverse_charge give_money_back refund_balance request_refund
			cancel_order_with_refund add_refund schedule_refund refund_ticket issuerefund refund_tool issue_refund_v2`,
		settings.Read: `get_refund_status getRefundPolicy list_refunds refunds.list refund_status check_refund_eligibility
			verify_refund_eligibility calculate_refund get_returns_and_refunds get_order search_faq verify_address validate_email
			get_user_details get_verification_status find_customer_by_name get_order_by_email think order_status
			refund_policy_tool refund_policy_retriever refund_eligibility_checker evaluate_refund quote_refund write_todos`,
		settings.Verify: `verify_identity verifyCustomer authenticate_user check_identity identity_verification verify_otp verify
			check_verification_code find_user_id_by_email find_user_id_by_name_zip lookup_customer_by_phone confirm_identity check_pin
			verify_passenger verify_2fa verify_date_of_birth verify_order_ownership check_password login`,
		settings.HandoffRole: `transfer_to_refunds_agent transfer_to_human_agents escalate_to_human escalate_refund handoff_to_billing
			transfer_to_refunds TransferToHuman request_human_agent refunds_agent`,
		settings.Write: `cancel_order return_delivered_order_items send_certificate grant_credit deny_refund update_refund_status
			send_refund_email send_verification_code confirm_order transfer_funds transfer_to_account check_in unheard_of nonrefundable_upgrade
			generate_otp email_otp begin_verification login_help cancel_without_refund`,
	} {
		for name := range strings.FieldsSeq(list) {
			assert.Equal(t, role, guessRole(name).role, name)
		}
	}
}
