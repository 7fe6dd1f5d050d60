model: {listeners: 100}
