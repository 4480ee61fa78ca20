vars: {bank: "http://127.0.0.1:1"}
connections:
  bank: {type: http, base_url: {var: bank}}
