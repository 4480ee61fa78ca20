detectors: [email, phone, iban, card]
patterns:
  policy_number: 'POL-\d{6}'
fields:
  full_name: [claimant, holder]
trusted_destinations:
  records: [full_name, email, iban, policy_number]
