document.body.append("hushbeat");
