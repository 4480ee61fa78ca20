title: A payment starts nothing
body: {id: evt_2, type: charge.succeeded, data: {object: {id: ch_1}}}
fires: []
