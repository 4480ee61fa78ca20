title: A closed issue is left alone
event: issues
body: {action: closed, issue: {number: 41}}
fires: []
